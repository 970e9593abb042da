# The controller for the reference actuator. See lyap-controller(5).
plant: plants/actuator.yaml
model: models/actuator.safetensors

sensors:
  delay: 0.01

certificate:
  bound: {theta: 0.02}
  confidence: 0.95
  # The published method: decay at each tick, and the audit, on an exact model.
  alpha: 0.5
  approach: 0.5

estimator:
  exact: true

weights: {theta: 860, omega: 38, x: 0, u: 1}

# How models/actuator.safetensors is made; see lyapctl-train(1). eta is the share of the motor's
# torque that heat and wear have left.
train:
  weight:
    # A weak motor is driven hard, so that it is not much slower than a sound one. The weights
    # are flat in mid-life and when new, since the policy rounds off any corner.
    error: {theta: "473 + 39*min(max(0.85 - eta, 0)/0.25, 1) + 1603*max(0.42 - eta, 0)/0.22"}
    effort: {u: 1}
    # In mid-life, effort is also spent on keeping noise from carrying the rotor past zero.
    overshoot: {theta: "1000*min(max(0.3 - abs(eta - 0.5), 0)/0.2, 1)"}
  limit:
    overshoot: {theta: "0.018*min(max(0.42 - eta, 0)/0.17, 1)"}
  penalty: 5
  start:
    min: {theta: 0.4}
    max: {theta: 1.2, omega: 1}
  region: {theta: 0.93}
  margin: 0.15
  decay_weight: 0.5
  probes: {gain: 0.001, spread: 0.001, lipschitz: 0.001, alignment: 0.001, contrast: 0.001}
  seed: 2
  horizon: 9
  hold: 0.5
  stride: 6
  iterations: 2000
  episodes: 24
  quadratic: {rank: 5, dense: false}
  icnn: {layers: 0} # a quadratic V meets the targets, and can be proved in all 98 states
