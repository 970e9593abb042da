# A gantry crane whose rope is of uncertain length. The trolley's position and the swing are measured.
parameters:
  M: 1200 # kg, the trolley
  m: {value: 800, tolerance: 40%}
  l: {value: 8, tolerance: 15%}
  b: 150
  g: 9.81
inputs:
  F: {unit: N, min: -3000, max: 3000, noise: 5}
let:
  push: (F - b*v + m*sin(phi)*(l*omega^2 + g*cos(phi))) / (M + m*sin(phi)^2)
states:
  x: {unit: m, range: [-15, 15], scale: 3, rate: v}
  v: {unit: m/s, range: [-3, 3], rate: push}
  phi: {unit: rad, range: [-0.5, 0.5], scale: 0.1, rate: omega}
  omega: {unit: rad/s, range: [-1, 1], scale: 0.1, rate: -(push*cos(phi) + g*sin(phi))/l}
outputs:
  x: {noise: 0.002}
  phi: {noise: 0.0005}
