# For conf/unicycle.yaml: the robot reverses to its bay, with wheels that are 20 % off. Its policy
# first takes the straight way, through the pillar; then it goes round, and parks.
duration: 30
episodes: 8
tolerances: extreme
start: {x: 4, y: {uniform: [0, 0.3]}, th: {uniform: [-0.5, 0.5]}}
sensors: {noise: declared}
proposal:
  let:
    first: step(t - 5)*step(9 - t)      # the two waypoints
    second: step(t - 9)*step(14 - t)
    dx: x - 3.3*first - 1.2*second
    dy: y - 1.2*first - 0.8*second
    bearing: atan2(dy, dx + 0.02)
  v: -0.7*(dx*cos(th) + dy*sin(th))
  w: 3*(bearing - th) + 3*step(t - 14)*bearing
