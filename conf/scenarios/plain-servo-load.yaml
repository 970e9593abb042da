# The plain servo under a steady load of 0.3 % of its input's range.
start: {theta: 0.5}
load: {u: 0.06}
sensors: {noise: declared}
