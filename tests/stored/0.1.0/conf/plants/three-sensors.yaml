# The reference actuator with no sensor on its field or its wear. See lyap-examples(7).
base: actuator.yaml

states:
  x: {spread: 0.01}

context:
  W: {initial: 0.4, spread: 0.2}

outputs: [theta, omega, T]
