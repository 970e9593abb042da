# A permanent-magnet synchronous motor in rotor coordinates, driven by its two voltages.
parameters: {R: 0.5, Ld: 1.2e-3, Lq: 1.5e-3, psi: 0.05, p: 4, J: 5e-4, b: 1e-4}
inputs:
  vd: {unit: V, min: -100, max: 100}
  vq: {unit: V, min: -100, max: 100}
states:
  w: {unit: rad/s, range: [-400, 400], scale: 100, setpoint: 100, rate: (1.5*p*(psi*iq + (Ld - Lq)*id*iq) - b*w)/J}
  id: {unit: A, range: [-30, 30], scale: 10, setpoint: 0, rate: (vd - R*id + p*w*Lq*iq)/Ld}
  iq: {unit: A, range: [-30, 30], scale: 10, limits: [-15, 15], rate: (vq - R*iq - p*w*(Ld*id + psi))/Lq}
outputs:
  w: {noise: 0.2}
  id: {noise: 0.05}
  iq: {noise: 0.05}
