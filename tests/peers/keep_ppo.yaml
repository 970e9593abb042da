# Gymnasium's InvertedPendulum as a user would write it: rounded constants, and a straight pole,
# where MuJoCo's leans by 1.7 mrad. The states are in the order of the observation.
parameters: {M: 10.47, m: 5.02, I: 0.189, l: 0.3, g: 9.81, gear: 100, b: 1}

inputs:
  u: {min: -3, max: 3}

let:
  inertia: I + m*l^2
  coupling: m*l*cos(theta)
  push: gear*u - b*v + m*l*omega^2*sin(theta)
  topple: m*g*l*sin(theta) - b*omega
  determinant: (M + m)*inertia - coupling^2

states:
  x: {range: [-1, 1], rate: v}
  theta: {range: [-0.2, 0.2], rate: omega}
  v: {rate: (inertia*push - coupling*topple) / determinant}
  omega: {rate: ((M + m)*topple - coupling*push) / determinant}
