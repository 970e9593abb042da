duration: 15
start: {v: 1}
sensors: {noise: declared}
setpoint: {x: sin(2*t)/2}
proposal: {u: x_setpoint_acceleration + 100*(x_setpoint - x) + 20*(x_setpoint_rate - v)}
