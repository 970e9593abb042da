# Episodes beyond the benchmark: any age and temperature, near or far, already moving.
name: fresh
episodes: 1000
duration: 10
seed: 20270102

start:
  theta: {uniform: [0.1, 1.2], sign: random}
  omega: {uniform: [0.1, 2], sign: random}
  T: {uniform: [0, 129]} # leaves room for the heat of the move, as the range ends at 130
  W: {uniform: [0, 0.799]}

sensors:
  delay: 0.01

integration: {substeps: 1, context_period: 0.1}
score: {state: theta, diverged: 10}
