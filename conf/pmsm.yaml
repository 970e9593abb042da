# Holds the synchronous motor's speed, with default settings. See lyap-examples(7).
plant: plants/pmsm.yaml
clock: {fast_hz: 10000}
