"""The shipped examples, each with two setpoints to move between."""
from dataclasses import dataclass, field
from pathlib import Path

from runner import CONF, Json, Refused, Runner, first_failure


def elements(name: str, size: int) -> list[str]:
    return [f"{name}[{i}]" for i in range(size)]


@dataclass
class Example:
    name: str
    inputs: dict[str, tuple[float, float]]
    sensors: list[str]
    state: str  # that of the first setpoint
    here: float
    there: float
    proposal: Json = field(default_factory=dict)  # where the policy is external
    exact: bool = False  # its file takes the model to be

    @property
    def controller(self) -> Path:
        return CONF / ("starter/controller.yaml" if self.name == "starter" else f"{self.name}.yaml")

    def scenario(self, runner: Runner, **keys: object) -> Json:
        """At rest `here`, with noisy sensors."""
        policy = {"proposal": self.proposal} if self.proposal else {}
        return {"seed": runner.seed, "start": {self.state: self.here},
                "setpoint": {self.state: self.here}, "sensors": {"noise": "declared"},
                **policy, **keys}

    def move(self, time: float) -> Json:
        return {"at": time, "setpoint": {self.state: self.there}}

    def drive(self, gain: float) -> Json:
        """Scenario keys for a gain error. A range without 0 is exact at its nearest limit."""
        return {"gain": dict.fromkeys(self.inputs, gain),
                "load": {name: (1 - gain) * min(max(0, low), high)
                         for name, (low, high) in self.inputs.items()}}

    def sound_move(self, runner: Runner) -> Json:
        """An episode with no fault, whose times say how slow this loop is."""
        scenario = self.scenario(runner, setpoint={self.state: self.there})
        episode, = runner.episodes(self.controller, [runner.write(f"{self.name}-sound", scenario)])
        if first_failure([episode]):
            raise Refused(f"with no fault, {first_failure([episode])}")
        if not episode["settling_time"] or episode["breach_time"] is not None:
            raise Refused("with no fault, it leaves its limits or does not settle")
        return episode


ROTOR = ["theta", "omega"]
EXAMPLES = [
    Example("actuator", {"u": (-18, 18)}, [*ROTOR, *elements("x", 96), "T", "W"],
            "theta", 0.3, -0.3, exact=True),
    Example("biased-servo", {"u": (-10, 10)}, ["theta"], "theta", 0.3, -0.3),
    Example("cart-pole", {"F": (-20, 20)}, ["x", "phi"], "x", 0.2, -0.2),
    Example("dc-motor", {"u": (-12, 12)}, [*ROTOR, "age"], "theta", 0.2, -0.1),
    Example("four-tanks", {"v1": (0, 10), "v2": (0, 10)}, ["h1", "h2"], "h1", 12.4, 14),
    Example("gearmotor", {"v": (-12, 12)}, ["theta", "i", "T"], "theta", 0.5, -0.5,
            {"v": "30*(theta_setpoint - theta) - 1.5*omega"}),
    Example("grid", {"battery": (-0.3, 0.3)}, [*elements("delta", 3), *elements("omega", 3)],
            "delta[0]", 0.42, 0.37),
    Example("heater-board", {"Q1": (0, 100), "Q2": (0, 100)}, ["T1", "T2"], "T1", 40, 45),
    Example("plain-servo", {"u": (-10, 10)}, ["theta"], "theta", 0.3, -0.3),
    Example("pmsm", {"vd": (-100, 100), "vq": (-100, 100)}, ["w", "id", "iq"], "w", 100, 150),
    Example("reactor", {"Tc": (250, 350)}, ["T"], "T", 350, 347),
    Example("servo", {"iq": (-5, 5)}, ["theta"], "theta", 0.5, -0.5),
    Example("starter", {"current": (-6, 6)}, ["angle", "T"], "angle", 0.5, -0.5),
    Example("three-sensors", {"u": (-18, 18)}, [*ROTOR, "T"], "theta", 0.3, -0.3),
    Example("torque-pendulum", {"u": (-0.4, 0.4)}, ROTOR, "theta", 0.1, -0.1),
]

UNLISTED = {path.stem for path in CONF.glob("*.yaml")} - {example.name for example in EXAMPLES}
if UNLISTED:
    raise SystemExit(f"{__file__} lacks these examples: {', '.join(sorted(UNLISTED))}")
