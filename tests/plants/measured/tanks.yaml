# The cascaded-tanks benchmark, with levels in volts. A full tank spills, and some of what the upper
# one spills falls into the lower.
parameters:
  k1: {value: 0.05, tolerance: 90%}
  k2: {value: 0.05, tolerance: 90%}
  k3: {value: 0.05, tolerance: 90%}
  k4: 0.05 # sets the unit of the upper level, which no sensor reads
  brim: {value: 10, tolerance: 50%}
  caught: {value: 0.5, tolerance: 0.5}
inputs:
  pump: {unit: V, min: 0, max: 10}
let:
  spill: max(upper - brim, 0)
states:
  level:
    unit: V
    range: [1, 12]
    scale: 5
    setpoint: 5
    rate: k2*sqrt(upper) - k3*sqrt(level) + caught*spill - max(level - 10, 0)
  upper: {unit: V, range: [0.1, 20], scale: 5, rate: k4*pump - k1*sqrt(upper) - spill}
outputs: [level]
