# Positions the plain servo, with default settings. See lyap-examples(7).
plant: plants/plain-servo.yaml
clock: {fast_hz: 200}
