# Three generators, tied to each other and to a stiff grid, each with a battery beside it that can
# give or take power. Powers are per unit. See lyap-examples(7).
parameters:
  H: [6, 4, 3] # s, inertia constants
  M: 2/(2*pi*50) # times H: the inertia, at 50 Hz
  D: [0.02, 0.015, 0.01] # damping
  P: [0.72, 0.45, 0.12] # mechanical power, less local load
  tie: [1.2, 1.5, 1.2] # greatest power to the grid
  line: # greatest power between machines
    - [0, 1.0, 0.8]
    - [1.0, 0, 1.2]
    - [0.8, 1.2, 0]

inputs:
  battery: {size: 3, min: -0.3, max: 0.3, noise: 0.002}

states:
  delta:
    size: 3
    unit: rad
    range: [-1.5, 2]
    setpoint: [0.42, 0.32, 0.24]
    rate: omega[i]
  omega:
    size: 3
    unit: rad/s
    range: [-15, 15]
    scale: 5
    rate: >
      (P[i] + battery[i] - D[i]*omega[i] - tie[i]*sin(delta[i])
      - sum(line[i]*sin(delta[i] - delta))) / (M*H[i])
