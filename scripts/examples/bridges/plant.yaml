# The speed of a conveyor's motor. The bridges find its input and its output by name, or in order.
inputs:
  voltage: {unit: V, min: 0, max: 24}
states:
  speed: {unit: rad/s, scale: 100, setpoint: 60, noise: 0.2, rate: (5*voltage - speed)/0.5}
