# Moves the seven-joint arm over a table and past a ball. See lyap-examples(7).
plant: plants/arm-cell.yaml
clock: {fast_hz: 1000}
