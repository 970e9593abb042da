# Holds the two lower levels of the four tanks, with default settings. See lyap-examples(7).
plant: plants/four-tanks.yaml
clock: {fast_hz: 1}
