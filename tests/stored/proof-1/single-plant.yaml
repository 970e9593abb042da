inputs: {u: {min: -1, max: 1}}
states: {x: {range: [-2, 2], rate: x + u}}
