# A steel ball that hangs under an electromagnet. Only the gap and the current are measured.
parameters: {m: 0.068, g: 9.81, k: 3.3e-5, R: 11, L: 0.41}
inputs:
  v: {unit: V, min: 0, max: 24, tolerance: 10%}
states:
  gap: {unit: m, range: [0.002, 0.014], scale: 0.002, setpoint: 0.007, initial: 0.007, rate: fall}
  fall: {unit: m/s, range: [-1, 1], scale: 0.05, rate: g - k*i^2/(m*gap^2)}
  i: {unit: A, range: [0, 3], scale: 0.5, initial: 1, rate: (v - R*i)/L}
outputs:
  gap: {noise: 5e-6}
  i: {noise: 0.002}
