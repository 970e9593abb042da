# Each episode starts somewhere on the rail, with a drive that is up to 20 % too weak or too strong.
plant: machine.yaml
duration: 5
tolerances: uniform
start:
  x: {uniform: [-0.8, 0.4]}
  phi: {uniform: [-0.05, 0.05]}
sensors: {noise: declared}
