# An ageing DC motor, small enough to see its proved region whole. See lyapctl-verify(1).
plant: plants/dc-motor.yaml

certificate:
  alpha: 2
  bound: {theta: 0.01}

weights: {theta: 4, omega: 0.04, u: 0.007}

# For the largest region that can be proved.
train:
  growth: 100
  margin: 0.005
  start: {max: {theta: 0.3, omega: 2}}
  iterations: 600
  rounds: 4
  horizon: 1
  rate: 0.05
  operator: {layers: 1, channels: 8, head: 8}
  icnn: {layers: 1, width: 8}
