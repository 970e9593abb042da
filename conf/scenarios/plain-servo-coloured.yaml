# The plain servo, with sensor noise of the declared size that is coloured over 20 ms.
start: {theta: 0.5}
sensors: {noise: declared, correlation: {theta: 0.02}}
