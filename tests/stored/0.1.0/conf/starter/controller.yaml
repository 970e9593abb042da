# How lyapd runs the plant. See lyap-controller(5). Only "plant" is required.
plant: plant.yaml

# The policy is a built-in LQR, unless you name a trained or imported one here:
# model: model.safetensors
# or send proposals from another process:
# policy: {kind: external}

sensors:
  delay: 0.005 # seconds from a sample to the instant at which its command acts

certificate:
  alpha: 2 # the least rate at which the energy of the error decays, per second
  bound: {angle: 0.02} # whatever the policy does, a certified loop ends within this

# Of the built-in policy: more weight on a state holds it tighter, and more on an input saves effort.
weights: {angle: 30, speed: 0.5, current: 1}
