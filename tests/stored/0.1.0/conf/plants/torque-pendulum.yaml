# An upright pendulum whose motor is too weak to lift it from the horizontal.
parameters: {m: 0.15, l: 0.5, b: 0.01, g: 9.81}

inputs:
  u: {unit: N m, min: -0.4, max: 0.4}

states:
  theta: {unit: rad, range: [-3.14, 3.14], rate: omega}
  omega:
    unit: rad/s
    range: [-20, 20]
    rate: (m*g*l*sin(theta) - b*omega + u) / (m*l^2)
