#!/usr/bin/env python3
"""A PD law as a policy process: policy.py PORT.

Run lyapd with policy.kind: external and policy.listen: 127.0.0.1:PORT.
Either may start first, and this one may be killed at any time.
"""
import json
import select
import socket
import sys

daemon = ("127.0.0.1", int(sys.argv[1]))
link = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
while True:
    if not select.select([link], [], [], 0.1)[0]:
        link.sendto(b"{}", daemon)  # subscribes
        continue
    while select.select([link], [], [], 0)[0]:  # only the newest matters
        estimate = json.loads(link.recv(65536))
    theta, omega = estimate["x"][:2]
    answer = {"tick": estimate["tick"], "proposal": [-25 * theta - 9 * omega]}
    link.sendto(json.dumps(answer).encode(), daemon)
