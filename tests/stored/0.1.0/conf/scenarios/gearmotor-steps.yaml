# The gearmotor follows steps under its own PD loop, at any heat and wear.
duration: 8
episodes: 10

start:
  T: {uniform: [20, 100]}
  W: {uniform: [0, 0.8]}

sensors: {noise: declared}

proposal:
  v: 30*(theta_setpoint - theta) - 1.5*omega

events:
  - {at: 0.5, setpoint: {theta: 1}}
  - {at: 2.5, setpoint: {theta: -0.5}}
  - {at: 4.5, setpoint: {theta: -0.3}}
  - {at: 6, setpoint: {theta: 3}}
