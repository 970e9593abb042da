plant: plant.yaml
model: model.safetensors
proof: proof.json
