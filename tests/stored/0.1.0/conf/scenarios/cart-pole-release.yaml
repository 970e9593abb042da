# The pole is let go at a lean, anywhere on the middle half of the track.
duration: 6
episodes: 20

start:
  x: {uniform: [-0.5, 0.5]}
  phi: {uniform: [0.05, 0.25], sign: random}

sensors: {noise: declared}

score: {state: x}
