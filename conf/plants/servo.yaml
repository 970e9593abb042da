# A motor behind a current loop, with an encoder of 4,096 counts.
parameters: {J: 2e-3, b: 2e-3, K: 0.5}
inputs:
  iq: {unit: A, min: -5, max: 5}
states:
  theta: {unit: rad, range: [-10, 10], rate: omega}
  omega: {unit: rad/s, range: [-300, 300], scale: 50, rate: (K*iq - b*omega)/J}
outputs:
  theta: {resolution: 2*pi/4096}
