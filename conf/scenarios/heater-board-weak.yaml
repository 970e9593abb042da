# The board starts cold, and both heaters are 20 % weak.
start: {T1: 23.4, T2: 23.4, H1: 23.4, H2: 23.4}
gain: {Q1: 0.8, Q2: 0.8}
sensors: {noise: declared}
