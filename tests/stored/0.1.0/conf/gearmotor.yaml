# Guards the gearmotor against whatever its own position loop proposes. See lyap-examples(7).
plant: plants/gearmotor.yaml

policy: {kind: external}

certificate:
  alpha: 2
  bound: {theta: 0.1}

weights: {theta: 900, omega: 3, i: 0, v: 1}
