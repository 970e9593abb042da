# A 12 V permanent-magnet motor with a 50:1 gearbox, seen from its output shaft.
# See lyap-examples(7).
parameters:
  R0: 2 # ohm, at 25 degC
  L: 0.5e-3 # henry: the current settles in a twentieth of a tick
  K0: 1 # N m/A, and V s/rad
  J: 0.05 # kg m^2
  b: 0.02 # N m s/rad
  sliding: 0.06 # N m of dry friction, when new
  stiction: 0.5 # how much more it takes to break away
  counts: 3200 # of the encoder, in one turn of the output shaft

inputs:
  v: {unit: V, min: -12, max: 12, noise: 0.05}

let:
  R: R0*(1 + 0.0039*(T - 25)) # copper
  K: K0*(1 - 0.0012*(T - 25))*(1 - 0.2*W) # magnets weaken with heat and age
  friction: sliding*(1 + W)*(1 + stiction*exp(-(omega/0.1)^2))*sign(omega)

states:
  theta: {unit: rad, range: [-6.3, 6.3], rate: omega}
  omega:
    unit: rad/s
    range: [-20, 20]
    scale: 10
    disturbance: 0.05 # rad/s^2: no law of friction is exact
    rate: (K*i - b*omega - friction) / J
  i:
    unit: A
    range: [-15, 15]
    scale: 5
    rate: (v - R*i - K*omega) / L

context:
  T: {unit: degC, range: [0, 120], initial: 25, rate: (R*i^2 - (T - 25)/8) / 40}
  W: {range: [0, 1], initial: 0.3, spread: 0.3, rate: 1e-7*abs(omega)*(1 - W)}

outputs:
  theta: {resolution: 2*pi/counts, noise: 1e-4}
  i: {noise: 0.02}
  T: {period: 0.1, noise: 0.2}
