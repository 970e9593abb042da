# Flies the quadrotor past a pillar, under a policy of its own. See lyap-examples(7).
plant: plants/quadrotor-pillar.yaml
policy: {kind: external}
