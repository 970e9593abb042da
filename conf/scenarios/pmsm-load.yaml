# The motor starts from rest against 0.5 N m.
start: {w: 0, id: 0, iq: 0}
disturbance: {w: -0.5/J}
sensors: {noise: declared}
