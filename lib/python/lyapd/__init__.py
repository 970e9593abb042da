"""lyapd's safety filter, simulator, client and logs, in Python. See lyap-python(3).

    controller = lyapd.Controller("controller.yaml", {"policy.kind": "external"})
    reply = controller.step(y, proposal=action)
    machine.apply(reply.u)
"""

from lyapd import _core
from lyapd._client import Client
from lyapd._controller import Batch, Controller
from lyapd._design import Settings
from lyapd._log import read_log
from lyapd._results import Answer, Estimate, Frame, Plant, Record, Records, Reply, Signal
from lyapd._simulator import Simulator
from lyapd._values import Array, Error

__version__ = _core.version
__all__ = [
    "Answer", "Array", "Batch", "Client", "Controller", "Error", "Estimate", "Frame", "Plant",
    "Record", "Records", "Reply", "Settings", "Signal", "Simulator", "read_log",
]
