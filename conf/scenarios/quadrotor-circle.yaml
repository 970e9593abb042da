# For conf/quadrotor.yaml, with policy.kind=external: a circle of 1 m at 1.5 m/s, under a geometric
# controller on SE(3) (Lee, Leok and McClamroch, 2010) with the path's acceleration fed forward.
duration: 12
start: {x: 1, vy: 1.5, th: -0.22}
sensors: {noise: declared}
actuators: {noise: {f: 0.01}}
setpoint: {x: cos(1.5*t), y: sin(1.5*t)}
proposal:
  let:
    # The force that the position loop wants, and the frame that points along it.
    Fx: m*(x_setpoint_acceleration + 6*(x_setpoint - x) + 4*(x_setpoint_rate - vx))
    Fy: m*(y_setpoint_acceleration + 6*(y_setpoint - y) + 4*(y_setpoint_rate - vy))
    Fz: m*(z_setpoint_acceleration + 6*(z_setpoint - z) + 4*(z_setpoint_rate - vz) + g)
    force: sqrt(Fx^2 + Fy^2 + Fz^2)
    cx: Fx/force
    cy: Fy/force
    cz: Fz/force
    across: cx*sin(psi_setpoint) - cy*cos(psi_setpoint)
    bx: -cz*sin(psi_setpoint)/sqrt(cz^2 + across^2)
    by: cz*cos(psi_setpoint)/sqrt(cz^2 + across^2)
    bz: across/sqrt(cz^2 + across^2)
    ax: by*cz - bz*cy
    ay: bz*cx - bx*cz
    az: bx*cy - by*cx
    # The body's own axes.
    Ax: cos(th)*cos(psi)
    Ay: cos(th)*sin(psi)
    Az: -sin(th)
    Bx: sin(phi)*sin(th)*cos(psi) - cos(phi)*sin(psi)
    By: sin(phi)*sin(th)*sin(psi) + cos(phi)*cos(psi)
    Bz: sin(phi)*cos(th)
    Cx: cos(phi)*sin(th)*cos(psi) + sin(phi)*sin(psi)
    Cy: cos(phi)*sin(th)*sin(psi) - sin(phi)*cos(psi)
    Cz: cos(phi)*cos(th)
    # The error of attitude, and the moments that undo it.
    roll: (cx*Bx + cy*By + cz*Bz - bx*Cx - by*Cy - bz*Cz)/2
    pitch: (ax*Cx + ay*Cy + az*Cz - cx*Ax - cy*Ay - cz*Az)/2
    yaw: (bx*Ax + by*Ay + bz*Az - ax*Bx - ay*By - az*Bz)/2
    Mx: Jx*(-400*roll - 36*p) + (Jz - Jy)*q*r
    My: Jy*(-400*pitch - 36*q) + (Jx - Jz)*p*r
    Mz: Jz*(-25*yaw + 9*(psi_setpoint_rate - r)) + (Jy - Jx)*p*q
    thrust: Fx*Cx + Fy*Cy + Fz*Cz
  "f[0]": thrust/4 - My/(2*L) + Mz/(4*k)
  "f[1]": thrust/4 + Mx/(2*L) - Mz/(4*k)
  "f[2]": thrust/4 + My/(2*L) + Mz/(4*k)
  "f[3]": thrust/4 - Mx/(2*L) - Mz/(4*k)
