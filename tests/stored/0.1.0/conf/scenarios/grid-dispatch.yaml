# New angles shift power from the first machine's battery to the third's.
duration: 8

sensors: {noise: declared}

events:
  - at: 1
    setpoint: {"delta[0]": 0.37, "delta[1]": 0.32, "delta[2]": 0.29}
