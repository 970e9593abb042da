# The servo as built, under a steady load of 0.1 N m.
plant: ../plants/servo-as-built.yaml
parameters: {torque: 0.1}
start: {theta: 0.5}
sensors: {noise: declared}
