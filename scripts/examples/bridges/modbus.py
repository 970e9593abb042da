#!/usr/bin/env python3
"""Joins a Modbus TCP device to lyapd, in real time.

The input registers from 0 hold the plant's outputs. The holding registers from 0 take its inputs,
and the next one takes 1 to enable the drive. Each value is a float in two registers, high word
first. When the last reply has expired, and on exit, this writes the safe command and disables.
"""
import argparse
import math
import signal
import struct
import sys
import time
from collections.abc import Iterable

from pymodbus.client import ModbusTcpClient

import lyapd

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("controller", help="the controller file that lyapd runs")
parser.add_argument("host", help="the device")
parser.add_argument("--port", type=int, default=502)
parser.add_argument("--wait", type=float, default=0.2, help="seconds to wait for the device")
parser.add_argument("--udp", default="127.0.0.1:5927", help="where lyapd listens")
parser.add_argument("--reply", help="a fixed port, with which this may restart and keep its place")
arguments = parser.parse_args()

controller = lyapd.Controller(arguments.controller)
inputs, outputs = len(controller.plant.inputs), len(controller.plant.outputs)
safe = [each.default for each in controller.plant.inputs]
device = ModbusTcpClient(arguments.host, port=arguments.port, timeout=arguments.wait, retries=0)


def read() -> tuple[float, ...]:
    answer = device.read_input_registers(0, count=2 * outputs)
    if answer.isError():
        sys.exit(f"the device refused a read: {answer}")
    return struct.unpack(f">{outputs}f", struct.pack(f">{2 * outputs}H", *answer.registers))


def write(u: Iterable[float], enable: bool) -> None:
    words = struct.unpack(f">{2 * inputs}H", struct.pack(f">{inputs}f", *u))
    if (answer := device.write_registers(0, [*words, int(enable)])).isError():
        sys.exit(f"the device refused a write: {answer}")


if not device.connect():
    sys.exit(f"cannot reach {arguments.host}:{arguments.port}")
signals: list[int] = []  # only noted, since an exception could cut the last write short
for number in signal.SIGTERM, signal.SIGINT, signal.SIGHUP:
    signal.signal(number, lambda caught, _: signals.append(caught))
with lyapd.Client(arguments.udp, reply=arguments.reply) as client:
    due = expires = time.monotonic()
    try:
        while not signals:
            if (now := time.monotonic()) >= expires:
                write(safe, False)
                expires = math.inf
            if now >= due:
                client.send(read(), t=now)
                due = max(due + controller.period, now)
            if reply := client.receive(max(min(due, expires) - time.monotonic(), 0)):
                expires = time.monotonic() + reply.valid_for
                write(reply.u, reply.enable)
    finally:
        write(safe, False)
