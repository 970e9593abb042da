duration: 1
start: {p: 0.8, q: -0.2, T: 40, W: 0.7}
sensors: {noise: declared}
events: [{at: 0.3, setpoint: {p: 0.25, q: 0.1}}]
