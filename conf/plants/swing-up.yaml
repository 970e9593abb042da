# A pendulum whose motor cannot lift it, so it must be swung up. See lyap-examples(7).
inputs:
  u: {min: -2, max: 2}
states:
  # 0 is upright. With a wrap and no range, so is every whole turn.
  theta: {unit: rad, rate: omega}
  omega: {unit: rad/s, rate: 15*sin(theta) + 3*u, range: [-10, 10], scale: 4}
outputs:
  theta: {wrap: 2*pi}
  omega: {}
