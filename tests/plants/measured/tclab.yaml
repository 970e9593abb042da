# The heater board, with round guesses in place of its fitted constants.
base: ../../../conf/plants/heater-board.yaml
parameters:
  k1: {value: 0.005, tolerance: 80%}
  k2: {value: 0.002, tolerance: 80%}
  a: {value: 0.005, tolerance: 80%}
  c: {value: 0.002, tolerance: 80%}
  ts: {value: 20, tolerance: 80%}
  Ta: {value: 22, tolerance: 5}
