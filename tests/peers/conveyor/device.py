"""A Modbus TCP drive on a free port of loopback. It prints the port, and then a line each 20 ms:
the time in ms, its enable register, its voltage and its speed. It has no watchdog, so that only a
bridge can switch it off.
"""
import asyncio
import math
import random
import struct
import time

from pymodbus.datastore import ModbusDeviceContext, ModbusSequentialDataBlock, ModbusServerContext
from pymodbus.server import ModbusTcpServer

HOLDING, INPUT = 3, 4  # function codes
GAIN, TIME_CONSTANT, NOISE = 4.3, 0.5, 0.1
STEP, STEPS_PER_LINE = 0.005, 4


async def main() -> None:
    registers = ModbusDeviceContext(ir=ModbusSequentialDataBlock(1, [0] * 2),
                                    hr=ModbusSequentialDataBlock(1, [0] * 3))
    server = ModbusTcpServer(ModbusServerContext(registers), address=("127.0.0.1", 0))
    await server.serve_forever(background=True)
    print(server.transport.sockets[0].getsockname()[1], flush=True)
    noise, speed, then = random.Random(1), 0.0, time.monotonic()
    while True:
        for _ in range(STEPS_PER_LINE):
            await asyncio.sleep(STEP)
            *words, enable = registers.getValues(HOLDING, 0, 3)
            voltage, = struct.unpack(">f", struct.pack(">2H", *words))
            passed, then = time.monotonic() - then, time.monotonic()
            speed += (GAIN * voltage * enable - speed) * -math.expm1(-passed / TIME_CONSTANT)
            reading = struct.pack(">f", noise.gauss(speed, NOISE))
            registers.setValues(INPUT, 0, list(struct.unpack(">2H", reading)))
        print(f"{1000 * then:.0f} {enable} {voltage:g} {speed:.0f}", flush=True)


asyncio.run(main())
