# A mass with a strong drive and a weak brake, short of a wall.
inputs:
  u: {min: -1, max: 10}
states:
  x: {rate: v, limits: [-3, 0.1]}
  v: {rate: u}
