# The truth for the servo's scenarios. It is heavier, weaker and more damped than servo.yaml says, and
# has dry friction and a lag in its current, which that model lacks.
base: servo.yaml

parameters:
  J: 2.3e-3
  b: 2.4e-3
  K: 0.45
  sliding: 0.04 # N m
  stiction: 0.4 # how much more it takes to break away
  lag: 1e-3 # s
  torque: 0 # N m of load

let:
  friction: sliding*(1 + stiction*exp(-(omega/0.1)^2))*sign(omega)

states:
  omega: {rate: (K*current - b*omega - friction - torque)/J}
  current: {unit: A, scale: 5, rate: (iq - current)/lag}
