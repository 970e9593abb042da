# A seven-joint arm with torque control, holding a load that is known only roughly. See lyap-robot(5).
parameters:
  load: {value: 1.5, tolerance: 1.5, unit: kg}

robot:
  urdf: arm.urdf
  points:
    tool: {link: flange, at: [0, 0, 0.1]}
  payload: {link: flange, at: [0, 0, 0.06], mass: load}
  rotor_inertia: [0.6, 0.6, 0.35, 0.35, 0.12, 0.08, 0.08] # kg m^2, behind the gears

states:
  q: {setpoint: [0, 0.4, 0, -1.4, 0, -0.9, 0], noise: 1e-4}
  v: {noise: 0.005}
