# A short circuit has just been cleared, and has left each generator running fast.
duration: 10
episodes: 20

start:
  omega: {uniform: [0.5, 3]}

sensors: {noise: declared}
