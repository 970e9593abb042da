# The `import` keys repeat how policies.py fed and read its network. See lyapctl-import(1).
plant: plant.yaml

clock: {mode: lockstep}

certificate:
  bound: {theta: 0.02}

import:
  observations:
    cos: cos(theta)
    sin: sin(theta)
    speed: omega
  std: {speed: 5}
  action: {unit: true}
  hz: 50
