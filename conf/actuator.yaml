# The controller for the reference actuator. See lyap-controller(5).
plant: plants/actuator.yaml
model: models/actuator.safetensors

sensors:
  delay: 0.01

certificate:
  bound: {theta: 0.02}

weights: {theta: 860, omega: 38, x: 0, u: 1}

train:
  weight:
    error: {theta: "650 + 1850*max(0.49 - eta, 0)/0.29 - 150*min((1 - eta)/0.51, 1)"}
    effort: {u: 1}
  limit:
    overshoot: {theta: "0.011*min(max(0.45 - eta, 0)/0.2, 1)"}
  start:
    min: {theta: 0.1}
    max: {theta: 1.2, omega: 2}
  region: {theta: 0.95}
  quadratic: {rank: 5, dense: false}
  icnn: {layers: 0}
