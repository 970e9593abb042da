# The ball-screw axis of the EMPS benchmark. Each guess is 40 % from the published value.
parameters:
  M: {value: 133, tolerance: 50%, unit: kg}
  Fv: {value: 122, tolerance: 80%, unit: N s/m}
  Fc: {value: 28.6, tolerance: 50%, unit: N}
  offset: {value: -1.9, tolerance: 5, unit: N}
inputs:
  volts: {unit: V, min: -10, max: 10}
states:
  position: {unit: m, range: [-0.1, 0.4], scale: 0.1, rate: v}
  v:
    unit: m/s
    range: [-0.5, 0.5]
    scale: 0.1
    rate: (35.15065*volts - Fv*v - Fc*sign(v) - offset)/M
outputs:
  position: {resolution: 5e-8}
