# The seven-joint arm over a table, beside a ball that it must not touch. See lyap-examples(7).
base: arm.yaml
constraints:
  table: tool[2] >= 0.1
  ball: sqrt((tool[0] - 0.5)^2 + (tool[1] - 0.45)^2 + (tool[2] - 0.35)^2) >= 0.15
