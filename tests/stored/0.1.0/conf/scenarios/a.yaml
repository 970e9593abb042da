# The benchmark's nominal scenario: a cool, new actuator.
name: A
baselines: baselines.yaml
episodes: 15
duration: 10

start:
  theta: {spread: [0.76, 0.92], count: 15, sign: alternate}
  T: 25
  W: 0

sensors:
  delay: 0.01
  deadband: {theta: 2e-3, omega: 4e-3}

integration: {substeps: 1, context_period: 0.1}
score: {state: theta, diverged: 10}
