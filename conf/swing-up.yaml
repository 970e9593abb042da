# Leaves the swing-up to a policy, and holds the pendulum once it is up. See lyap-examples(7).
plant: plants/swing-up.yaml
policy: {kind: external}
certificate: {decay: captured}
