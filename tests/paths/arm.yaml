plant: arm-plant.yaml
clock: {fast_hz: 500}
