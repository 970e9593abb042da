# The benchmark's noisy scenario: each of its 15 starts under ten draws of the noise.
name: C
baselines: baselines.yaml
episodes: 150
duration: 10

start:
  theta: {spread: [0.76, 0.92], count: 15, sign: alternate}
  T: 55
  W: 0.25

sensors:
  delay: 0.01
  deadband: {theta: 2e-3, omega: 4e-3}
  noise: {theta: 0.03, omega: 0.06, x: 0.03}
  drift: {theta: 1e-4}

actuators:
  noise: {u: 0.5}

integration: {substeps: 1, context_period: 0.1}
score: {state: theta, diverged: 10}
