# Two heaters on one board, each with a lagging temperature sensor. The constants were fitted to a
# log of APMonitor's Temperature Control Lab.
parameters: {k1: 3.1645e-3, k2: 1.6428e-3, a: 5.413e-3, c: 1.094e-3, ts: 15.29, Ta: 23.38, sn: 0.15}
inputs:
  Q1: {min: 0, max: 100}
  Q2: {min: 0, max: 100}
states:
  T1: {unit: degC, range: [10, 100], scale: 25, initial: 25, setpoint: 40, rate: (H1 - T1)/ts}
  T2: {unit: degC, range: [10, 100], scale: 25, initial: 25, setpoint: 35, rate: (H2 - T2)/ts}
  H1: {unit: degC, range: [10, 100], scale: 25, initial: 25, rate: k1*Q1 - a*(H1 - Ta) - c*(H1 - H2)}
  H2: {unit: degC, range: [10, 100], scale: 25, initial: 25, rate: k2*Q2 - a*(H2 - Ta) - c*(H2 - H1)}
outputs:
  T1: {noise: sn}
  T2: {noise: sn}
