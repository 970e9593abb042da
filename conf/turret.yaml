# Points the turret, with default settings. See lyap-examples(7).
plant: plants/turret.yaml
