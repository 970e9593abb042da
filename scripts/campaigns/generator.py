"""Random linear machines, with the plant file that an engineer would write for each.

Each input drives a chain of up to four blocks to its setpoint: lags and lightly damped resonances,
and last a lag, an integrator or an unstable mode. The other states are side modes, which a chain
drives and which act back on it. Chains disturb each other. All is drawn with states of size 1 and a
time scale of 1, and then given units and a time scale. A machine is drawn again only if its true
steady command would leave less than a fifth of an input's limit.
"""
import math
from dataclasses import dataclass
from random import Random

from runner import Json, Sensor

KINDS = {"stable": 5, "integrating": 3, "unstable": 2}  # the odds for each chain
MOST_HZ = 20000


def log_uniform(random: Random, low: float, high: float) -> float:
    return math.exp(random.uniform(math.log(low), math.log(high)))


def sign(random: Random) -> int:
    return random.choice([-1, 1])


def rounded(value: float) -> float:
    return float(f"{value:.4g}")


def solve(rows: list[list[float]]) -> list[float]:
    """Gauss-Jordan elimination; each row ends with its right side. Infinite if singular."""
    for k in range(len(rows)):
        rows[k:] = sorted(rows[k:], key=lambda row: -abs(row[k]))
        if abs(rows[k][k]) < 1e-12:
            return [math.inf] * len(rows)
        pivot = [value / rows[k][k] for value in rows[k]]
        rows = [[value - row[k] * by for value, by in zip(row, pivot)] for row in rows]
        rows[k] = pivot
    return [row[-1] for row in rows]


class Dynamics:
    """rates[i][j] is the effect on state i of state j; the inputs' columns follow the states'."""

    def __init__(self, random: Random, states: int, inputs: int):
        self.random, self.states, self.inputs = random, states, inputs
        self.rates = [[0.0] * (states + inputs) for _ in range(states)]
        self.kinds = random.choices(list(KINDS), list(KINDS.values()), k=inputs)
        cuts = [0, *sorted(random.sample(range(1, states), inputs - 1)), states]
        self.chains = [self.add_channel(list(range(cuts[j], cuts[j + 1])), states + j, kind)
                       for j, kind in enumerate(self.kinds)]
        self.ends = [chain[-1] for chain in self.chains]
        self.couple()

    def add_block(self, free: list[int], source: int, slowest: float) -> tuple[int, int]:
        """Of unit gain. Returns its output, and the state on which forces act."""
        output, rate = free.pop(), log_uniform(self.random, slowest, 10)
        if not free or self.random.random() < 0.65:
            self.rates[output][source], self.rates[output][output] = rate, -rate
            return output, output
        speed, damping = free.pop(), log_uniform(self.random, 0.05, 0.7)
        self.rates[output][speed] = self.rates[speed][source] = rate
        self.rates[speed][output], self.rates[speed][speed] = -rate, -2 * damping * rate
        return output, speed

    def add_channel(self, free: list[int], source: int, kind: str) -> list[int]:
        """Returns the states of the chain on which forces act."""
        end, chain, outputs = free.pop(0), [], []
        for _ in range(self.random.randint(1, 3)):
            if free:
                source, forced = self.add_block(free, source, 1)
                chain.append(forced)
                outputs.append(source)
        self.rates[end][source] = 1
        self.rates[end][end] = {"stable": -1, "integrating": 0,
                                "unstable": self.random.uniform(0.1, 0.5)}[kind]
        chain.append(end)
        while free:
            side, _ = self.add_block(free, self.random.choice(outputs), 0.5)
            self.rates[self.random.choice(chain)][side] = self.random.uniform(-0.3, 0.3)
        return chain

    def couple(self) -> None:
        for target in self.chains:
            for j, source in enumerate(self.chains):
                # An integrator that acted on its neighbours would no longer be one.
                acting = source[:-1] if self.kinds[j] == "integrating" else source
                if source is not target:
                    column = self.random.choice([*acting, self.states + j])
                    self.rates[self.random.choice(target)][column] = self.random.uniform(-0.3, 0.3)

    def holding_inputs(self, setpoints: list[float]) -> list[float]:
        rest = [[*row, 0.0] for row in self.rates]
        held = [[float(j == end) for j in range(self.states + self.inputs)] + [setpoint]
                for end, setpoint in zip(self.ends, setpoints)]
        return solve(rest + held)[self.states:]


@dataclass
class Machine:
    kind: str  # that of its least stable chain
    time_scale: float
    hertz: float
    plant: Json
    scenario: Json
    sensors: list[Sensor]  # of the setpoints


def draw_sensor(random: Random, unit: float, scale: float) -> Sensor:
    noise = rounded(unit * log_uniform(random, 1e-4, 5e-3))
    return Sensor(scale, noise, rounded(noise * random.uniform(1, 4)) * (random.random() < 0.25))


def equations(dynamics: Dynamics, names: list[str], units: list[float], seconds: float) -> Json:
    return {names[i]: {"rate": " + ".join(f"({rate * units[i] / units[j] / seconds:.6g})*{names[j]}"
                                          for j, rate in enumerate(row) if rate)}
            for i, row in enumerate(dynamics.rates)}


def draw(random: Random) -> Machine:
    states = random.randint(2, 12)
    inputs = random.randint(1, min(3, states))
    while True:
        dynamics = Dynamics(random, states, inputs)
        setpoints = [sign(random) * random.uniform(0.2, 0.5) for _ in range(inputs)]
        limits = [random.uniform(2, 5) for _ in range(inputs)]
        gains = [1 + 0.2 * sign(random) for _ in range(inputs)]
        loads = [random.uniform(-0.3, 0.3) * limit for limit in limits]
        if all(abs(held - load) <= 0.8 * gain * limit for held, load, gain, limit
               in zip(dynamics.holding_inputs(setpoints), loads, gains, limits)):
            break
    seconds = log_uniform(random, 1e-3, 3600)
    hertz = rounded(min(log_uniform(random, 20, 100) / seconds, MOST_HZ))
    names = [f"x{i}" for i in range(states)] + [f"u{j}" for j in range(inputs)]
    units = [log_uniform(random, 1e-3, 1e3) for _ in names]
    plant: Json = {"inputs": {}, "states": equations(dynamics, names, units, seconds),
                   "outputs": {}}
    scenario: Json = {"start": dict.fromkeys(names[:states], 0), "sensors": {"noise": "declared"},
                      "gain": dict(zip(names[states:], gains)), "load": {}}
    for name, unit, limit, load in zip(names[states:], units[states:], limits, loads):
        plant["inputs"][name] = {"min": -rounded(limit * unit), "max": rounded(limit * unit)}
        scenario["load"][name] = rounded(load * unit)
    sensors = []
    for i, (name, state) in enumerate(plant["states"].items()):
        state["scale"] = rounded(units[i] * log_uniform(random, 0.5, 2))  # a guess
        sensor = draw_sensor(random, units[i], state["scale"])
        if i in dynamics.ends:
            state["setpoint"] = rounded(setpoints[dynamics.ends.index(i)] * units[i])
            sensors.append(sensor)
        if i in dynamics.ends or random.random() < 1 / 3:
            plant["outputs"][name] = {"noise": sensor.noise, "resolution": sensor.resolution}
    kind = max(dynamics.kinds, key=list(KINDS).index)
    return Machine(kind, seconds, hertz, plant, scenario, sensors)
