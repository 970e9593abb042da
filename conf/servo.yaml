# Positions the servo, with default settings. See lyap-examples(7).
plant: plants/servo.yaml
clock: {fast_hz: 200}
