# The reactor starts 2 K cool, and its jacket passes 10 % less heat than in the model.
start: {T: 348}
parameters: {UA: 0.031381}
sensors: {noise: declared}
