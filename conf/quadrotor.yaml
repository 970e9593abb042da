# Flies the quadrotor, with default settings. See lyap-examples(7).
plant: plants/quadrotor.yaml
