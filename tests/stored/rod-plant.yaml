# Enough of everything to fill a checkpoint: two inputs and two setpoints, a load, context with and
# without a sensor, and so many states that the filter leaves some in its tail.
inputs:
  force: {min: -5, max: 5, disturbance: 0.2}
  heat: {min: -1, max: 1}

states:
  p: {range: [-2, 2], setpoint: true, rate: v}
  v: {range: [-10, 10], rate: 4*(1 - 0.5*W)*force - p - v}
  q: {range: [-1, 1], setpoint: true, rate: heat - q}
  x: {size: 22, rate: "0.1*p - (2 + 0.1*i)*x[i]"}

context:
  T: {range: [0, 100], initial: 25, rate: 0.1*heat}
  W: {range: [0, 1], initial: 0.2, spread: 0.3, rate: 0}

outputs:
  p: {noise: 1e-4}
  v: {noise: 1e-3}
  q: {noise: 1e-3}
  T: {noise: 0.1}
