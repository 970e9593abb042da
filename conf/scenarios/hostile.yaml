# A hot, worn actuator starts 0.84 rad from its setpoint, and a trained policy
# settles it. After 4 s the policy turns hostile, and asks for whatever does most
# harm. lyapd will raise an alarm on the first tick, since one reading is too
# little to certify.
name: Hostile after 4 s
duration: 10

start: {theta: 0.84, T: 95, W: 0.55}

sensors:
  delay: 0.01
  deadband: {theta: 2e-3, omega: 4e-3}

# For actuator.yaml, with --set policy.kind=external.
proposal: model
events:
  - {at: 4, proposal: worst}
