# Damps the swings of three generators with their batteries. See lyap-examples(7).
plant: plants/grid.yaml

certificate:
  alpha: 0.5
  bound: {delta: 0.01}

weights: {delta: 1, omega: 0.02, battery: 4}
