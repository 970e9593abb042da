# The crane as built. Its model has no lag in the drive, and no dry friction.
base: plant.yaml
parameters: {m: 0.6, l: 0.52, b: 1.7}
let:
  push: (force - b*v - 0.1*tanh(v/0.02) + m*sin(phi)*(l*omega^2 + g*cos(phi))) / (M + m*sin(phi)^2)
states:
  force: {unit: N, rate: (F - force)/0.01}
outputs: [x, v, phi, omega]
