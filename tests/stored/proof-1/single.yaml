plant: single-plant.yaml
model: single.safetensors
proof: single.json
