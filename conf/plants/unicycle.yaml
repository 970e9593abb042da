# A wheeled robot that cannot move sideways, so no LQR can park it. See lyap-examples(7).
inputs:
  v: {unit: m/s, min: -1, max: 1}
  w: {unit: rad/s, min: -2, max: 2}
states:
  x: {unit: m, rate: v*cos(th), setpoint: 0}
  y: {unit: m, rate: v*sin(th), setpoint: 0}
  th: {unit: rad, rate: w}
constraints:
  pillar: (x - 2)^2 + y^2 >= 0.25
