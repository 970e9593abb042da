# An ageing DC motor, small enough to see its proved region whole. See lyapctl-verify(1).
plant: plants/dc-motor.yaml

certificate:
  alpha: 2
  bound: {theta: 0.01}

weights: {theta: 4, omega: 0.04, u: 0.007}
