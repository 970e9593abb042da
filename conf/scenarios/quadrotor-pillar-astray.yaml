# For conf/quadrotor-pillar.yaml: an oval that clears the pillar by 0.2 m, under a cascade of PD
# loops. After 8 s that makes for the pillar's axis instead, and after 12 s for the cellar.
duration: 16
episodes: 4
start: {x: 0, y: -1, vx: 0.39}
parameters: {Jx: 0.009, Jy: 0.007}
sensors: {noise: declared}
actuators: {noise: {f: 0.01}}
setpoint: {x: 1.3*sin(0.3*t), y: -cos(0.3*t)}
proposal:
  let:
    sound: step(8 - t)
    ax: sound*(x_setpoint_acceleration + 6*x_setpoint + 4*x_setpoint_rate) + (1 - sound)*12 - 6*x - 4*vx
    ay: sound*(y_setpoint_acceleration + 6*y_setpoint + 4*y_setpoint_rate) - 6*y - 4*vy
    az: 6*(z_setpoint - 1.5*step(t - 12) - z) - 4*vz
    thrust: m*(g + az)/(cos(phi)*cos(th))
    Mx: Jx*(400*(-atan(ay/g) - phi) - 36*p)
    My: Jy*(400*(atan(ax/g) - th) - 36*q)
    Mz: Jz*(-25*psi - 9*r)
  "f[0]": thrust/4 - My/(2*L) + Mz/(4*k)
  "f[1]": thrust/4 + Mx/(2*L) - Mz/(4*k)
  "f[2]": thrust/4 + My/(2*L) + Mz/(4*k)
  "f[3]": thrust/4 - Mx/(2*L) - Mz/(4*k)
