#!/usr/bin/env python3
"""Lets lyapd, in lockstep, drive a co-simulation FMU, and prints the run as CSV.

The FMU has a Real variable with the name of each input and each output of the plant file. If lyapd
stops answering, the rest of the run has the safe command, and the exit status is 3.
"""
import argparse
import sys
import tempfile

import fmpy
from fmpy.simulation import instantiate_fmu

import lyapd

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("controller", help="the controller file that lyapd runs")
parser.add_argument("fmu", help="an FMU of FMI 2.0")
parser.add_argument("--udp", default="127.0.0.1:5927", help="where lyapd listens")
parser.add_argument("--duration", type=float, default=10, help="seconds to simulate")
parser.add_argument("--wait", type=float, default=2, help="seconds to wait for each reply")
arguments = parser.parse_args()

controller = lyapd.Controller(arguments.controller)
plant, period = controller.plant, controller.period
safe = [signal.default for signal in plant.inputs]
description = fmpy.read_model_description(arguments.fmu)
reference = {v.name: v.valueReference for v in description.modelVariables if v.type == "Real"}
names = [signal.name for signal in plant.inputs + plant.outputs]
if missing := [name for name in names if name not in reference]:
    sys.exit(f"{arguments.fmu} has no Real variable called {', '.join(missing)}")
inputs = [reference[signal.name] for signal in plant.inputs]
outputs = [reference[signal.name] for signal in plant.outputs]

with tempfile.TemporaryDirectory() as folder, lyapd.Client(arguments.udp) as client:
    fmu = instantiate_fmu(fmpy.extract(arguments.fmu, folder), description, "CoSimulation",
                          require_functions=False)
    fmu.setupExperiment(startTime=0)
    fmu.enterInitializationMode()
    fmu.setReal(inputs, safe)
    fmu.exitInitializationMode()
    print("t", *names, "certified", sep=",")
    is_answered = True
    for tick in range(round(arguments.duration / period)):
        try:
            reply = (client.exchange(fmu.getReal(outputs), timeout=arguments.wait)
                     if is_answered else None)
        except TimeoutError:
            print("lyapd does not answer, so the safe command acts from here on", file=sys.stderr)
            reply, is_answered = None, False
        fmu.setReal(inputs, list(reply.u) if reply and reply.enable else safe)
        print(f"{tick * period:.9g}", *fmu.getReal(inputs + outputs),
              int(bool(reply and reply.certified)), sep=",")
        fmu.doStep(tick * period, period)
    fmu.terminate()
    fmu.freeInstance()
sys.exit(0 if is_answered else 3)
