# The plain servo, with a sensor that may read up to 0.01 too high or too low.
base: plain-servo.yaml

outputs:
  theta: {bias: 0.01}
