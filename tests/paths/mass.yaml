plant: mass-plant.yaml
