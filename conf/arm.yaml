# Holds and moves the seven-joint arm, with default settings. See lyap-robot(5).
plant: plants/arm.yaml
clock: {fast_hz: 1000}
