# Holds both temperatures of the heater board, with default settings. See lyap-examples(7).
plant: plants/heater-board.yaml
clock: {fast_hz: 1}
