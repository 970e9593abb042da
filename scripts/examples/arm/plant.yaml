# The shipped arm, told that its hand is empty. In MuJoCo it is not.
base: ../../../conf/plants/arm.yaml
parameters:
  load: {value: 0, tolerance: 0}
