# A permanent-magnet DC motor that holds a position. With age its magnets weaken and its winding
# and brushes resist more. The current settles fast, so it is not a state. Left alone, the shaft
# stays wherever it stops.
parameters: {J: 0.01, b: 0.1}

inputs:
  u: {unit: V, min: -12, max: 12}

let:
  K: 0.01*(1 - 0.2*age)
  R: 1 + 0.4*age

states:
  theta: {unit: rad, range: [-3.14, 3.14], rate: omega}
  omega:
    unit: rad/s
    range: [-10, 10]
    rate: (K*(u - K*omega)/R - b*omega) / J

context:
  age: {range: [0, 1], initial: 0, rate: 1e-9*u^2}
