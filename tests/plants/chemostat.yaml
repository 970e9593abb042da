# A stirred fermenter whose culture is inhibited by its own food (Haldane's law). It takes hours.
parameters: {most: 0.6/3600, Ks: 0.3, Ki: 6, yield: 0.5, feed: 8}
inputs:
  D: {unit: 1/s, min: 0, max: 0.8/3600, safe: 0.3/3600}
let:
  growth: most*S/(Ks + S + S^2/Ki)
states:
  S: {unit: g/L, range: [0.01, 8], scale: 0.5, setpoint: 0.8, initial: 0.8, rate: D*(feed - S) - growth*X/yield}
  X: {unit: g/L, range: [0.2, 6], initial: 3.6, rate: (growth - D)*X}
outputs:
  S: {noise: 0.005}
  X: {noise: 0.02}
