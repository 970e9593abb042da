# The reference actuator, run from theta, omega and T alone. See lyap-examples(7).
plant: plants/three-sensors.yaml
model: models/actuator.safetensors # a model is bound to the states, not to the sensors

sensors:
  delay: 0.01

certificate:
  bound: {theta: 0.02}

estimator:
  exact: true # the bound is below the sensor's noise, so nothing may be left to chance

weights: {theta: 860, omega: 38, x: 0, u: 1}
