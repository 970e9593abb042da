#!/usr/bin/env python3
"""bridge.py [PORT]: a hot, worn actuator, for
lyapd -c actuator.yaml --set clock.mode=lockstep"""
import json
import math
import select
import socket
import sys

link = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
lyapd = ("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 5927)
reply = json.loads('{"seq": null}')
theta, omega, x, T, W, dt = 0.8, 0.0, [0.0] * 96, 95.0, 0.55, 0.005
seen = [[theta, omega, *x, T, W]] * 3  # the sensors are two ticks late
for seq in range(1000):
    while reply["seq"] != seq:  # a real bridge goes safe after valid_for
        link.sendto(json.dumps({"seq": seq, "y": seen[0]}).encode(), lyapd)
        while reply["seq"] != seq and select.select([link], [], [], 0.1)[0]:
            reply = json.loads(link.recv(4096))
    torque = reply["u"][0] * math.exp(-0.012 * (T - 25) - 1.4 * W)
    rate = (torque - 2 * theta - 0.3 * omega - 0.07 * sum(x)) / 0.8
    x = [v + dt * (0.07 * omega - (0.8 + 2 * i / 95) * v)
         for i, v in enumerate(x)]
    theta, omega = theta + dt * (omega + dt * rate / 2), omega + dt * rate
    seen = seen[1:] + [[theta, omega, *x, T, W]]
print(f"theta {theta:.4f} rad, certified {reply['certified']}")
