# A pendulum whose motor cannot lift it, so it must be swung up. 0 is upright.
inputs:
  u: {min: -2, max: 2}
states:
  theta: {rate: omega, range: [-7, 7]}
  omega: {rate: 15*sin(theta) + 3*u, range: [-10, 10], scale: 4}
outputs:
  theta: {wrap: 2*pi}
  omega: {}
