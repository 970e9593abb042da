# What the simulator does to the plant. See lyap-scenario(5).
duration: 12 # seconds
episodes: 10

start:
  angle: {uniform: [0.5, 1], sign: random}
  T: {uniform: [20, 90]}

sensors:
  delay: 0.005
  noise: declared # as the plant file says

events:
  - {at: 6, setpoint: {angle: 0.5}}
