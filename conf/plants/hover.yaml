# A drone that holds its height. Its rotors can lift 1.8 times its weight on a new battery, and a
# third less on an old one. So it always stops a climb quickly, by gravity, but a fall ever more slowly.
parameters: {g: 9.81, drag: 0.3}

inputs:
  throttle: {min: 0, max: 1}

let:
  lift: 1.8*(1 - age/3)

states:
  height: {unit: m, range: [-2, 2], setpoint: true, rate: climb}
  climb:
    unit: m/s
    range: [-8, 8]
    rate: g*(lift*throttle - 1) - drag*climb

context:
  age: {range: [0, 1], initial: 0, rate: 1e-9*throttle^2}
