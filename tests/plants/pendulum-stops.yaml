base: ../../conf/plants/torque-pendulum.yaml
states:
  theta: {limits: [-0.3, 0.3]}
