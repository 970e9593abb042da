# A working day of the reference actuator, from new: a move each minute, with noisy sensors.
name: day
duration: 86400

start: {theta: 0, T: 25, W: 0}

sensors: {noise: declared}
actuators: {noise: declared}

setpoint:
  theta: 0.25*sign(sin(t/19))
