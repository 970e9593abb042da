# The sensor reads too high by all of its declared bias.
start: {theta: 0.5}
sensors: {noise: declared, bias: declared}
