# For conf/turret.yaml: across the encoder's seam and back, then round and round after a target.
duration: 16
start: {theta: 3}
parameters: {J: 0.46}
sensors: {noise: declared}
setpoint: {theta: 3}
events:
  - {at: 1, setpoint: {theta: -3}}
  - {at: 4, setpoint: {theta: 3}}
  - {at: 7, setpoint: {theta: "atan2(sin(3 + 1.5*(t - 7)), cos(3 + 1.5*(t - 7)))"}}
