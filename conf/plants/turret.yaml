# A turret on a slip ring, with an absolute encoder. Its angle has no range, so it turns without end
# and takes the short way to a setpoint. See lyap-examples(7).
parameters:
  J: 0.4 # kg m^2
  b: 0.2 # N m s/rad

inputs:
  tau: {unit: N m, min: -8, max: 8, noise: 0.01}

states:
  theta: {unit: rad, rate: omega}
  omega: {unit: rad/s, range: [-12, 12], scale: 3, rate: (tau - b*omega)/J}

outputs:
  theta: {wrap: 2*pi, resolution: 2*pi/65536, noise: 1e-4}
