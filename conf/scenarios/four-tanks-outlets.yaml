# The lower tanks start 2 cm low, and all outlets are 10 % wider than in the model.
start: {h1: 10.4, h2: 10.7}
parameters: {a1: 0.0781, a2: 0.0627}
sensors: {noise: declared}
