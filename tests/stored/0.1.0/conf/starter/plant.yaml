# A motor that swings an arm against gravity, and weakens as it warms. Put your own machine here.
# See lyap-plant(5). Only inputs (min, max) and states (rate) are required.
parameters:
  J: 0.05 # inertia, kg m^2
  b: 0.02 # friction, N m s/rad
  weight: 0.8 # torque of gravity on the level arm, N m
  K: 0.5 # torque constant when cold, N m/A

# What the controller commands. "safe" goes out whenever it is stopped.
inputs:
  current: {unit: A, min: -6, max: 6, safe: 0}

# Names for parts of the equations.
let:
  torque: K*(1 - 0.002*(T - 25))*current

# What is regulated. "rate" is the derivative, and "range" is where these equations hold.
states:
  angle:
    unit: rad
    range: [-3.2, 3.2]
    setpoint: true # a setpoint commands this state
    # limits: [-2, 2] # end stops, which the projection keeps clear of
    rate: speed
  speed:
    unit: rad/s
    range: [-30, 30]
    scale: 5 # a typical size
    rate: (torque - b*speed - weight*sin(angle)) / J

# What changes slowly. Outside its range, the loop stops.
context:
  T: {unit: degC, range: [0, 110], initial: 25, rate: 0.02*current^2 - (T - 25)/300}

# What each frame holds, in this order; the speed is estimated. "noise" is a sigma's ceiling.
outputs:
  angle: {noise: 0.001}
  T: {noise: 0.5}
