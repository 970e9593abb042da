# A rotor with viscous friction and a sensor on its angle: the least that a plant file can say.
inputs:
  u: {min: -10, max: 10}
states:
  theta: {rate: omega}
  omega: {rate: u - 0.5*omega}
outputs: [theta]
