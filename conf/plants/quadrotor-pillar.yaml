# The quadrotor in a hall with a floor and a pillar. See lyap-examples(7).
base: quadrotor.yaml
constraints:
  floor: z >= 0.2
  pillar: sqrt((x - 2)^2 + y^2) >= 0.5
