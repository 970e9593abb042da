# Holds the reactor's temperature, with default settings. See lyap-examples(7).
plant: plants/reactor.yaml
clock: {fast_hz: 1}
