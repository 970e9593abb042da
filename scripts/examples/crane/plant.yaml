# A trolley on a rail, with a load on a rope. The load is to be set down close to a wall.
parameters:
  M: 2 # kg, the trolley
  m: 0.5 # kg, the load
  l: 0.5 # m, the rope
  b: 2 # N s/m
  g: 9.81

inputs:
  F: {unit: N, min: -6, max: 6}

let:
  push: (F - b*v + m*sin(phi)*(l*omega^2 + g*cos(phi))) / (M + m*sin(phi)^2)

states:
  x: {unit: m, limits: [-1, 1], setpoint: 0.7, noise: 0.001, rate: v}
  v: {unit: m/s, noise: 0.01, rate: push}
  phi: {unit: rad, limits: [-0.5, 0.5], scale: 0.3, noise: 0.002, rate: omega}
  omega: {unit: rad/s, noise: 0.02, rate: -(push*cos(phi) + g*sin(phi))/l - 0.1*omega}

constraints:
  wall: x + l*sin(phi) <= 0.85
