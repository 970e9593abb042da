# A pendulum whose proved region ends where its motor saturates. See lyapctl-verify(1).
plant: plants/torque-pendulum.yaml

certificate:
  bound: {theta: 0.01}

weights: {theta: 1, omega: 0.05, u: 6}
