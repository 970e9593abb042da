# Balances the cart-pole with the built-in LQR. See lyap-examples(7).
plant: plants/cart-pole.yaml

certificate:
  alpha: 0.5
  bound: {x: 0.05, phi: 0.02}

weights: {x: 20, v: 5, phi: 100, omega: 1, F: 1}
