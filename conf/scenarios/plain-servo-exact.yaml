# The plain servo is just as its model says.
start: {theta: 0.5}
sensors: {noise: declared}
