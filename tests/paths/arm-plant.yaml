# A six-joint arm whose model knows of no load in its hand.
parameters: {load: 0}
robot:
  urdf: arm.urdf
  points:
    tool: {link: wrist_3, at: [0, 0.1, 0]}
  payload: {link: wrist_3, at: [0, 0.1, 0], mass: load}
  rotor_inertia: 0.1
inputs:
  tau: {noise: [0.1, 0.1, 0.1, 0.02, 0.02, 0.02]}
states:
  q: {setpoint: [-1.5708, -1.5708, 1.5708, -1.5708, -1.5708, 0], noise: 1e-4}
  v: {range: [-3.5, 3.5], limits: [-inf, inf], scale: 3, noise: 0.002}
