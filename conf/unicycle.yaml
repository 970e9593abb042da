# Keeps a wheeled robot out of a pillar, and leaves the rest to its policy. See lyap-examples(7).
plant: plants/unicycle.yaml
policy: {kind: external}
certificate: {decay: never}
