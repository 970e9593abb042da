# The reference actuator: a sprung rotor coupled to a 96-node field, whose motor weakens with
# heat and wear. See lyap-plant(5) for the format and lyap-results(7) for the benchmark.
parameters: {J: 0.8, k: 2, b: 0.3, g: 0.07, kappa: 0.05}

inputs:
  u: {min: -18, max: 18, safe: 0, noise: 0.5}

let:
  eta: exp(-0.012*max(T - 25, 0) - 1.4*W) # the share of the command that becomes torque

states:
  theta: {unit: rad, range: [-3.14, 3.14], noise: 0.03, deadband: 2e-3, rate: omega}
  omega:
    unit: rad/s
    range: [-20, 20]
    noise: 0.06
    deadband: 4e-3
    rate: (eta*u - k*theta - b*omega - g*sum(x)) / J
  x:
    size: 96
    scale: 0.1
    noise: 0.03
    rate: g*omega - (0.8 + 2*i/95)*x[i] + kappa*(x[max(i-1, 0)] - 2*x[i] + x[min(i+1, 95)])

context:
  T: {unit: degC, range: [0, 130], initial: 25, rate: 0.002*u^2 - (T - 25)/600}
  W:
    range: [0, 0.8]
    initial: 0
    rate: 1e-4*abs(u*omega)*(1 - W)
