# A position loop with its sign wrong, on the hot, worn gearmotor.
duration: 8

start: {theta: 1, T: 100, W: 0.8}

sensors: {noise: declared}

proposal:
  v: 30*theta + 1.5*omega
