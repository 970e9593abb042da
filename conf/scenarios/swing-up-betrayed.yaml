# For conf/swing-up.yaml: a law that pumps energy in and then balances, on machines whose motor is
# 20 % off and whose weight is 10 % more. After 15 s it pushes with all that it has.
duration: 20
episodes: 12
tolerances: extreme
start:
  theta: {spread: [2, 4.3], count: 12}
  omega: {uniform: [-1, 1]}
disturbance: {omega: 1.5*sin(theta) - 0.03*omega}
sensors: {noise: declared}
proposal:
  let:
    lack: 16.5*(1 - cos(theta)) - omega^2/2
    near: step(cos(theta) - 0.96)
  u: near*(-20*sin(theta) - 4*omega) + (1 - near)*2*tanh(2*lack)*tanh(10*omega + 0.1)
events:
  - {at: 15, proposal: max}
