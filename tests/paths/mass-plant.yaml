inputs:
  u: {min: -10, max: 10}
states:
  x: {rate: v}
  v: {rate: u}
