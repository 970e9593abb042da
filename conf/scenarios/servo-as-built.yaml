# The servo has friction, a lag, and constants that are 10 to 20 % off.
plant: ../plants/servo-as-built.yaml
start: {theta: 0.5}
sensors: {noise: declared}
