# An ageing DC motor, small enough to see its proved region whole. See lyap-regions(7).
plant: plants/dc-motor.yaml

certificate:
  alpha: 2
  bound: {theta: 0.01}

weights: {theta: 4, omega: 0.04, u: 0.007}

# Only to train quickly: the defaults take some seconds more.
train:
  iterations: 600
  rounds: 4
  episodes: 8
  horizon: 1
  operator: {layers: 1, channels: 8, head: 8}
