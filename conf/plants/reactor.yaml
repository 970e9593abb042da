# A stirred tank with an exothermic reaction, cooled through a jacket. It is unstable at its setpoint,
# and its concentration has no sensor.
parameters: {qV: 1/60, k0: 7.2e10/60, ER: 8750, dH: 5e4/(1000*0.239), UA: 5e4/(100*1000*0.239)/60}
inputs:
  Tc: {unit: K, min: 250, max: 350, safe: 250}
let: {r: k0*exp(-ER/T)*Ca}
states:
  T: {unit: K, range: [300, 400], scale: 20, setpoint: 350, rate: qV*(350 - T) + dH*r + UA*(Tc - T)}
  Ca: {unit: mol/L, range: [0, 1], scale: 0.5, rate: qV*(1 - Ca) - r}
outputs:
  T: {noise: 0.1}
