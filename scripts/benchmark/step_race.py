"""Times the same steps from C and from Python, in turns, and prints the microseconds as JSON.

Usage: step_race.py STEPPER.so CONTROLLER ROUNDS
"""
import ctypes
import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import lyapd
import numpy

SETTING = "policy.kind=external"
MEMBERS, TICKS, SINGLE_TICKS = 256, 20, 1000
Timer = Callable[[], tuple[float, lyapd.Array]]


def record(controller: lyapd.Controller, ticks: int, members: int) -> tuple[Any, Any]:
    """Frames of closed loops, with noisy sensors and a policy that adds noise to the file's own."""
    own = lyapd.Controller(sys.argv[2])
    machine = lyapd.Simulator(controller, {"sensors": {"noise": "declared"}})
    spread = numpy.array([(one.high - one.low) / 100 for one in controller.plant.inputs])
    y = numpy.empty((ticks, members, len(controller.plant.outputs)))
    proposal = numpy.random.default_rng(1).normal(0, spread, (ticks, members, len(spread)))
    for member in range(members):
        controller.reset()
        machine.reset(member)
        for tick in range(ticks):
            y[tick, member] = machine.frame.y
            proposal[tick, member] += own.query(machine.x).policy
            reply = controller.step(y[tick, member], proposal[tick, member])
            assert reply.enable, "a loop stopped, so its steps are not whole ones"
            machine.step(reply.u)
    return y, proposal


def in_c(library: Any, handle: int, y: lyapd.Array, proposal: lyapd.Array) -> Timer:
    def timer() -> tuple[float, lyapd.Array]:
        u = numpy.empty(proposal.shape[1:])
        return library.time_steps(handle, *y.shape[:2], y.ctypes, proposal.ctypes, u.ctypes), u
    return timer


def in_python(stepper: lyapd.Controller | lyapd.Batch, ys: Any, proposals: Any) -> Timer:
    frames = list(zip(ys, proposals))

    def timer() -> tuple[float, lyapd.Array]:
        stepper.reset()
        start = time.perf_counter()
        for y, proposal in frames:
            u = stepper.step(y, proposal=proposal).u
        return time.perf_counter() - start, u
    return timer


def race(timers: dict[str, Timer], steps: int) -> dict[str, dict[str, float]]:
    """Medians over the rounds, of each time and of how it compares with C's in that round."""
    rounds = []
    for _ in range(int(sys.argv[3])):
        results = {name: timer() for name, timer in timers.items()}
        assert len({u.tobytes() for _, u in results.values()}) == 1, "the commands differ"
        rounds.append({name: 1e6 * seconds / steps for name, (seconds, _) in results.items()})
    return {name: {"us": statistics.median(one[name] for one in rounds),
                   "more": statistics.median(one[name] - one["C"] for one in rounds),
                   "ratio": statistics.median(one[name] / one["C"] for one in rounds)}
            for name in timers}


def main() -> None:
    library, pointer, size = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p, ctypes.c_size_t
    library.lyap_controller_design.restype = pointer
    library.time_steps.restype = ctypes.c_double
    library.time_steps.argtypes = [pointer, size, size, pointer, pointer, pointer]
    controller = lyapd.Controller(sys.argv[2], [SETTING])
    handle = library.lyap_controller_design(
        sys.argv[2].encode(), ctypes.byref(ctypes.c_char_p(SETTING.encode())), size(1),
        ctypes.create_string_buffer(1024))
    y, proposal = record(controller, SINGLE_TICKS, 1)
    single = race({"C": in_c(library, handle, y, proposal),
                   "Python": in_python(controller, y[:, 0], proposal[:, 0]),
                   "lists": in_python(controller, y[:, 0].tolist(), proposal[:, 0].tolist())},
                  SINGLE_TICKS)
    y, proposal = record(controller, TICKS, MEMBERS)
    batch = race({"C": in_c(library, handle, y, proposal),
                  "Python": in_python(lyapd.Batch(controller, MEMBERS), y, proposal)},
                 TICKS * MEMBERS)
    print(json.dumps({"states": len(controller.plant.states), "single": single, "batch": batch,
                      "python": sys.version.split()[0], "numpy": numpy.__version__}))


if __name__ == "__main__":
    main()
