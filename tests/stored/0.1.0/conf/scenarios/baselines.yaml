# The classical controllers that the benchmark compares with. See lyap-scenario(5).
PID:
  integrals: {area: theta}
  command:
    u: -(15*theta + 0.5*area + 2.3*omega)

LQR:
  lqr: &weights {theta: 860, omega: 38, u: 1}
  context: {T: 25, W: 0}

scheduled LQR:
  lqr: *weights
