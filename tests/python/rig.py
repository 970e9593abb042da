"""What the tests of the package share."""

import contextlib
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

CONF = Path(os.environ["LYAP_SOURCE"]) / "conf"
BUILD = Path(os.environ["LYAP_BUILD"])
EXTERNAL = {"policy.kind": "external"}
PROGRAMS = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}


def options(path, settings):
    return ["-c", path, *(word for item in settings.items() for word in ("--set", "%s=%s" % item))]


def lyapctl(*arguments, text=None):
    return subprocess.run([BUILD / "lyapctl", *arguments], input=text, text=True, env=PROGRAMS,
                          capture_output=True)


@contextlib.contextmanager
def daemon(path, settings, log="log.jsonl"):
    """A lyapd in lockstep, with no past. Gives its address."""
    Path(log).unlink(missing_ok=True)
    own = {"clock.mode": "lockstep", "udp.listen": "127.0.0.1:0", "telemetry.path": log}
    with tempfile.TemporaryDirectory() as state, subprocess.Popen(
            [BUILD / "lyapd", *options(path, own | settings)], stderr=subprocess.DEVNULL,
            env=PROGRAMS | {"LYAP_STATE_DIR": state}) as process:
        try:
            while not (os.path.exists(log) and "\n" in Path(log).read_text()):
                assert process.poll() is None, "lyapd did not start"
                time.sleep(0.01)
            yield json.loads(Path(log).read_text().splitlines()[0])["listen"].split("://")[1]
        finally:
            process.terminate()


def bits(result, names=None):
    """A reply or a record, such that == compares every bit. Any NaN equals any other."""
    def of(value):
        if not isinstance(value, (float, np.ndarray)):
            return value
        return [float(number).hex() for number in np.atleast_1d(value)]
    return {name: of(getattr(result, name)) for name in names or result._fields}
