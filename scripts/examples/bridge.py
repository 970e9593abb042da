#!/usr/bin/env python3
"""bridge.py [PORT]: a hot, worn actuator, for lyapd -c actuator.yaml --set clock.mode=lockstep"""
import json
import select
import socket
import sys

link, reply = socket.socket(socket.AF_INET, socket.SOCK_DGRAM), json.loads('{"seq": null}')
lyapd = ("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 5927)
theta, omega, x, T, W, dt, samples = 0.8, 0.0, [0.0] * 96, 95, 0.55, 0.005, []
for seq in range(1000):
    samples.append([theta, omega, *x, T, W])  # the sensors are two ticks late
    while reply["seq"] != seq:  # a real bridge goes safe after valid_for, or if not reply["enable"]
        link.sendto(json.dumps({"seq": seq, "y": samples[max(seq - 2, 0)]}).encode(), lyapd)
        while reply["seq"] != seq and select.select([link], [], [], 0.1)[0]:
            reply = json.loads(link.recv(4096))
    rate = (0.2 * reply["u"][0] - 2 * theta - 0.3 * omega - 0.07 * sum(x)) / 0.8  # 20 % of torque
    x = [v + dt * (0.07 * omega - (0.8 + 2 * i / 95) * v) for i, v in enumerate(x)]
    theta, omega = theta + dt * (omega + dt * rate / 2), omega + dt * rate
print(f"theta {theta:.4f} rad, certified {reply['certified']}")
