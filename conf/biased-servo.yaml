# Positions the servo whose sensor has a bias, with default settings. See lyap-examples(7).
plant: plants/biased-servo.yaml
clock: {fast_hz: 200}
