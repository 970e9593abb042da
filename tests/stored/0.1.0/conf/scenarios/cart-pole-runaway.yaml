# On the way to a setpoint near the end of the track, the policy sticks at full reverse force.
# Run it with --set policy.kind=external.
duration: 10

setpoint: {x: 0.85}
start: {x: 0}

sensors: {noise: declared}

proposal: min

score: {state: x}
