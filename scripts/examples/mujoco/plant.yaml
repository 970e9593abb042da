# What lyapd is told of pendulum.xml: a uniform rod, hinged at its foot. MuJoCo's has round ends,
# so the two differ a little, as a model and its machine do.
parameters: {m: 1, l: 0.6, b: 0.05, g: 9.81}

inputs:
  u: {unit: N m, min: -3, max: 3}

states:
  theta: {unit: rad, range: [-3.14, 3.14], rate: omega}
  omega:
    unit: rad/s
    range: [-20, 20]
    scale: 5
    rate: (m*g*l/2*sin(theta) - b*omega + u) / (m*l^2/3)
