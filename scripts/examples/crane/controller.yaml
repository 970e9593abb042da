# One file for training and for the daemon. lyapd keeps the constraints, and the policy does the rest.
plant: plant.yaml
clock: {fast_hz: 50, mode: lockstep}
sensors: {delay: 0.02}
certificate: {decay: never}

# How train.py feeds and reads its network. See lyapctl-import(1).
import:
  observations: {x: x, v: v, phi: phi, omega: omega, goal: x_setpoint}
  action: {unit: true}
  hz: 10
