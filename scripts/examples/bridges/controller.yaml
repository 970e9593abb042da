# For fmu.py and modbus.py. See lyap-bridges(7).
plant: plant.yaml
clock: {fast_hz: 20, mode: frame}
