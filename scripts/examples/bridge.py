#!/usr/bin/env python3
"""bridge.py [PORT]: a hot, worn actuator, for a running
lyapd -c actuator.yaml --set clock.mode=lockstep"""
import json
import math
import socket
import sys

link = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
link.connect(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 5927))
link.settimeout(1)  # a real bridge goes safe after the reply's valid_for
theta, omega, x, T, W, dt = 0.8, 0.0, [0.0] * 96, 95.0, 0.55, 0.005
seen = [[theta, omega, *x, T, W]] * 3  # the sensors are two ticks late
for seq in range(1000):
    link.send(json.dumps({"seq": seq, "y": seen[0]}).encode())
    while (reply := json.loads(link.recv(4096)))["seq"] != seq:
        pass
    torque = reply["u"][0] * math.exp(-0.012 * (T - 25) - 1.4 * W)
    rate = (torque - 2 * theta - 0.3 * omega - 0.07 * sum(x)) / 0.8
    x = [v + dt * (0.07 * omega - (0.8 + 2 * i / 95) * v)
         for i, v in enumerate(x)]
    theta, omega = theta + dt * (omega + dt * rate / 2), omega + dt * rate
    seen = seen[1:] + [[theta, omega, *x, T, W]]
print(f"theta {theta:.4f} rad, certified {reply['certified']}")
