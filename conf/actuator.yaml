# The controller for the reference actuator. See lyap-controller(5).
plant: plants/actuator.yaml

sensors:
  delay: 0.01

certificate:
  bound: {theta: 0.02}

weights: {theta: 860, omega: 38, x: 0, u: 1}
