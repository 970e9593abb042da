# A smooth move there and back, with 1 kg in the hand that the model lacks.
duration: 8
parameters: {load: 1}
sensors: {noise: declared}
actuators:
  noise: {"tau[0]": 0.1, "tau[1]": 0.1, "tau[2]": 0.1,
          "tau[3]": 0.02, "tau[4]": 0.02, "tau[5]": 0.02}
setpoint:
  let:
    lap: min(max((t - 1)/2, 0), 1) - min(max((t - 4)/2, 0), 1)
    way: lap^3*(10 - 15*lap + 6*lap^2)
  "q[0]": -1.5708 + 1.0*way
  "q[1]": -1.5708 + 0.5*way
  "q[2]": 1.5708 - 0.6*way
  "q[3]": -1.5708 + 0.4*way
  "q[4]": -1.5708 + 0.5*way
  "q[5]": 0 + 0.8*way
