# A pole balanced on a cart with a metre of track either way, and two encoders. The constants are
# those of the University of Michigan's control tutorials. See lyap-examples(7).
parameters:
  M: 0.5 # kg, the cart
  m: 0.2 # kg, the pole
  b: 0.1 # N s/m
  I: 0.006 # kg m^2, the pole about its centre
  l: 0.3 # m, from the pivot to that centre
  g: 9.8

inputs:
  F: {unit: N, min: -20, max: 20, noise: 0.05}

let:
  inertia: I + m*l^2
  coupling: m*l*cos(phi)
  push: F - b*v - m*l*omega^2*sin(phi)
  topple: m*g*l*sin(phi)
  determinant: (M + m)*inertia - coupling^2

states:
  x: {unit: m, range: [-1.5, 1.5], limits: [-1, 1], rate: v}
  v:
    unit: m/s
    range: [-5, 5]
    rate: (inertia*push + coupling*topple) / determinant
  phi: {unit: rad, range: [-0.8, 0.8], scale: 0.2, rate: omega} # from upright, leaning towards -x
  omega:
    unit: rad/s
    range: [-8, 8]
    rate: (coupling*push + (M + m)*topple) / determinant

outputs:
  x: {resolution: 5e-5, noise: 1e-4}
  phi: {resolution: 2*pi/16384, wrap: 2*pi, noise: 1e-4}
