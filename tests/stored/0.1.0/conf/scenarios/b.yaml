# The benchmark's hot, worn actuator, with a fifth of its torque left.
name: B
baselines: baselines.yaml
episodes: 15
duration: 10

start:
  theta: {spread: [0.76, 0.92], count: 15, sign: alternate}
  T: 95
  W: 0.55

sensors:
  delay: 0.01
  deadband: {theta: 2e-3, omega: 4e-3}

integration: {substeps: 1, context_period: 0.1}
score: {state: theta, diverged: 10}
