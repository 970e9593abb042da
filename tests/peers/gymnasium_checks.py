"""lyapd.gymnasium against Gymnasium and Stable-Baselines3 themselves. See gymnasium-checks."""
import importlib.util
import itertools
import tempfile
import unittest
import warnings
from functools import partial
from pathlib import Path

import gymnasium
import numpy
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

import lyapd
from lyapd.gymnasium import PlantEnv, SafetyFilter, VectorSafetyFilter

TOP = Path(__file__).parents[2]
CRANE = TOP / "scripts/examples/crane"
EXTERNAL = {"policy.kind": "external"}
VERDICT_KEYS = ["verdict", "certified", "reason", "latch", "barrier", "u", "tube"]
# Lost frames, fields that come and go, and a sensor that freezes, so that most episodes stop.
EVENTFUL = {"duration": 1.2, "start": {"x": {"uniform": [-0.5, 0.5]}}, "link": {"loss": 0.1},
            "sensors": {"noise": "declared"},
            "events": [{"at": 0.1, "until": 0.3, "setpoint": {"x": "0.2*t"}},
                       {"at": 0.2, "until": 0.24, "drive_off": True},
                       {"at": 0.44, "stuck": ["x"]}]}
# Gymnasium's own pendulum, with 0 upright, kept from swinging fast.
PENDULUM = """
inputs: {torque: {min: -2, max: 2}}
states:
  theta: {rate: omega, setpoint: pi}
  omega: {rate: 15*sin(theta) + 3*torque}
outputs: {theta: {wrap: 2*pi, noise: 0.01}, omega: {noise: 0.02}}
constraints: {fast: omega^2 <= 4}
"""


def crane(**settings):
    return lyapd.Controller(CRANE / "controller.yaml", EXTERNAL | settings)


def filtered(controller, scenario=CRANE / "scenario.yaml", **options):
    return SafetyFilter(PlantEnv(controller, scenario), controller, **options)


def actions(shape, count):
    return numpy.random.default_rng(1).uniform(-6, 6, (count, *shape)).astype(numpy.float32)


class Checkers(unittest.TestCase):
    def check(self, env):
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            for advice in "infinity", "symmetric and normalized", "unwrapped version":
                warnings.filterwarnings("ignore", f".*{advice}")
            check_env(env)

    def test_gymnasium_approves_plants_and_their_filters(self):
        for name, scenario in [("actuator", "c"), ("cart-pole", "cart-pole-release"),
                               ("unicycle", "unicycle-park"), ("heater-board", None)]:
            with self.subTest(name):
                controller = lyapd.Controller(TOP / f"conf/{name}.yaml", EXTERNAL)
                env = gymnasium.make("lyapd/Plant-v0", controller=controller,
                                     scenario=scenario and TOP / f"conf/scenarios/{scenario}.yaml")
                self.check(env.unwrapped)
                self.check(SafetyFilter(env, controller))
                self.check(SafetyFilter(env, controller, repeat=3, observe="estimate"))

    @unittest.skipUnless(importlib.util.find_spec("stable_baselines3"), "only with --all")
    def test_stable_baselines_approves_and_runs_it_in_subprocesses(self):
        from stable_baselines3.common import env_checker, vec_env
        make = partial(filtered, crane(), repeat=5)
        env_checker.check_env(gymnasium.wrappers.RescaleAction(make(), -1, 1))
        runs = []
        for kind in vec_env.DummyVecEnv, vec_env.SubprocVecEnv:
            envs = kind([make] * 2)
            envs.seed(3)
            runs.append([envs.reset()] + [envs.step(a)[:3:2] for a in actions((2, 1), 60)])
            envs.close()
        assert_equal(*runs)
        self.assertTrue(any(done.any() for _, done in runs[0][1:]))


class Single(unittest.TestCase):
    def test_each_episode_is_that_of_a_new_controller(self):
        controller, stops = crane(), 0
        env = SafetyFilter(PlantEnv(controller, EVENTFUL, dtype=float), controller)
        for episode in range(4):
            env.reset(options={"episode": episode})
            fresh, machine = crane(), lyapd.Simulator(controller, EVENTFUL)
            frame = machine.reset(episode)
            for action in actions((1,), machine.ticks):
                record = fresh.step(*frame._replace(proposal=None if frame.y is None else action))
                frame = machine.step(record.u)
                _, _, terminated, truncated, info = env.step(action)
                assert_equal([info["u"], info["verdict"], info["x"], terminated],
                             [record.u, record.verdict, machine.x, bool(record.latch)])
                if terminated:
                    break
            self.assertTrue(terminated or truncated)
            stops += terminated
        self.assertGreater(stops, 0)

    def test_a_broken_constraint_terminates_unless_the_filter_keeps_it(self):
        controller = crane()
        for env, broken in [(PlantEnv(controller), "wall"), (filtered(controller), None)]:
            env.reset(seed=1)
            terminated = truncated = False
            while not (terminated or truncated):
                _, _, terminated, truncated, info = env.step([1.5])
            self.assertEqual((terminated, info["broken"]), (bool(broken), broken))

    def test_repeat_filters_each_tick_and_tells_of_the_gravest(self):
        one, five = filtered(crane()), filtered(crane(), repeat=5)
        one.reset(seed=2), five.reset(seed=2)
        mixed = 0
        for action in abs(actions((1,), 40)):
            steps = [one.step(action) for _ in range(5)]
            observation, reward, *_, info = five.step(action)
            verdicts = {step[4]["verdict"] for step in steps}
            assert_array_equal(observation, steps[-1][0])
            self.assertAlmostEqual(reward, sum(step[1] for step in steps))
            self.assertEqual(info["verdict"] == "passed", verdicts == {"passed"})
            mixed += len(verdicts) > 1
        self.assertGreater(mixed, 0)

    def test_the_penalty_is_for_what_the_filter_changed(self):
        free, charged, charges = filtered(crane()), filtered(crane(), penalty=2), []
        free.reset(seed=1), charged.reset(seed=1)
        for _ in range(100):
            _, reward, *_, info = free.step([9])
            charges.append(reward - charged.step([9])[1])
            self.assertAlmostEqual(charges[-1], 2 * (1 - info["u"][0] / 6) ** 2)
        self.assertTrue(min(charges) < 0.01 and max(charges) > 1)

    def test_the_estimate_shown_is_that_of_the_next_tick(self):
        env = filtered(crane(), observe="estimate")
        observation, _ = env.reset(seed=1)
        for action in actions((1,), 30):
            shown, (observation, *_) = observation, env.step(action)
            assert_array_equal(shown, numpy.float32([*env.controller.estimate, 0.7]))

    def test_scaled_actions_give_the_same_run(self):
        controller = crane()
        inner = PlantEnv(controller, CRANE / "scenario.yaml")
        plain = filtered(controller)
        scaled = SafetyFilter(gymnasium.wrappers.RescaleAction(inner, 0, 1), controller,
                              scale=12, offset=-6)
        plain.reset(seed=1), scaled.reset(seed=1)
        for action in actions((1,), 30):
            assert_allclose(scaled.step((action + 6) / 12)[0], plain.step(action)[0], atol=1e-4)

    def test_a_shorter_step_holds_the_command(self):
        env = SafetyFilter(PlantEnv(crane(**{"clock.fast_hz": 200}), CRANE / "scenario.yaml"),
                           crane())
        env.reset(seed=1)
        for _ in range(200):
            *_, terminated, _, info = env.step([6])
            self.assertFalse(terminated)
        self.assertEqual((env.unwrapped.simulator.tick, env.records[0].tick), (800, 199))
        self.assertTrue(info["certified"] and info["barrier"])

    def test_mistakes_are_named(self):
        controller = crane()
        env = PlantEnv(controller)
        for text, mistake in [
                ("ignored", lambda: SafetyFilter(env, crane(**{"policy.kind": "lqr"}))),
                ("clock.fast_hz to 20,", lambda: SafetyFilter(env, controller, dt=0.05)),
                ("scale", lambda: SafetyFilter(env, controller, scale=0.5)),
                ("each input", lambda: SafetyFilter(env, controller, scale=[1, 2])),
                ("whole number", lambda: SafetyFilter(env, controller, repeat=2.5)),
                ("not None", SafetyFilter(env, controller, measure=lambda *_: None).reset),
                ("'Y'", SafetyFilter(env, controller, measure=lambda o, _: {"Y": o}).reset),
                ("setpoint must have a row", VectorSafetyFilter(
                    SyncVectorEnv([lambda: env]), controller,
                    measure=lambda o, _: {"y": o[:, :4], "setpoint": 0.3}).reset),
                ("Box", lambda: SafetyFilter(gymnasium.make("CartPole-v1"), controller)),
                ("options", lambda: env.reset(options={"episod": 1})),
                ("each member", lambda: VectorSafetyFilter(
                    SyncVectorEnv([lambda: env]), crane(**{"clock.fast_hz": 25})))]:
            self.assertRaisesRegex(lyapd.Error, text, mistake)
        self.assertRaises(gymnasium.error.ResetNeeded, filtered(controller).step, [0])


class Foreign(unittest.TestCase):
    """Gymnasium's Pendulum-v1, whose observations are not the plant's outputs."""

    @staticmethod
    def measure(observation, _):
        cos, sin, omega = observation.T
        return numpy.stack([numpy.arctan2(sin, cos), omega], axis=-1)

    def top_speed(self, wrap):
        envs = gymnasium.make_vec("Pendulum-v1", 2)
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "plant.yaml").write_text(PENDULUM)
            Path(folder, "c.yaml").write_text(
                "plant: plant.yaml\nclock: {fast_hz: 20}\ncertificate: {decay: never}\n")
            envs = wrap(envs, Path(folder, "c.yaml"))
        for env in envs.unwrapped.envs:  # near the bottom, from where the limit can be kept
            env.unwrapped.reset = partial(self.hang, env.unwrapped)
        observations, top = envs.reset(seed=1)[0], 0
        for _ in range(190):
            observations, _, terminated, *_ = envs.step(2 * numpy.sign(observations[:, 2:]))
            top = max(top, abs(observations[:, 2]).max())
            self.assertFalse(terminated.any())
        return top

    @staticmethod
    def hang(env, seed=None, options=None):
        env.state = numpy.array([3.0, 0.1])
        return env._get_obs(), {}

    def test_the_filter_keeps_its_speed_down(self):
        self.assertGreater(self.top_speed(lambda envs, _: envs), 4)
        self.assertTrue(1 < self.top_speed(partial(VectorSafetyFilter, measure=self.measure)) < 2)


class Vector(unittest.TestCase):
    def assert_same_infos(self, ours, theirs):
        for key in [*VERDICT_KEYS, "x", "final_obs"]:
            if key in theirs:
                rows = theirs["_" + key]
                self.assertTrue(ours["_" + key][rows].all(), key)
                assert_equal(list(ours[key][rows]), list(theirs[key][rows]), key)
        self.assertEqual("final_info" in ours, "final_info" in theirs)
        if "final_info" in theirs:
            assert_array_equal(ours["_final_obs"], theirs["_final_obs"])
            assert_array_equal(ours["_final_info"], theirs["_final_info"])
            self.assert_same_infos(ours["final_info"], theirs["final_info"])

    def compare(self, kind, mode, terminate):
        controller = crane()
        options = {"terminate": terminate, "penalty": 0.5}
        scenarios = [EVENTFUL | {"duration": seconds} for seconds in (0.3, 0.68, 0.7, 0.9, 2)]
        ours = VectorSafetyFilter(kind([partial(PlantEnv, controller, s) for s in scenarios],
                                       autoreset_mode=mode), controller, **options)
        theirs = SyncVectorEnv([partial(filtered, controller, s, **options) for s in scenarios],
                               autoreset_mode=mode)
        assert_array_equal(ours.reset(seed=5)[0], theirs.reset(seed=5)[0])
        stops = 0
        for action in actions((len(scenarios), 1), 200):
            (*got, infos), (*wanted, their_infos) = ours.step(action), theirs.step(action)
            assert_equal(got, wanted)
            self.assert_same_infos(infos, their_infos)
            stops += got[2].sum()
            if mode == AutoresetMode.DISABLED and (ended := got[2] | got[3]).any():
                assert_array_equal(*(e.reset(options={"reset_mask": ended})[0]
                                     for e in (ours, theirs)))
        ours.close()
        self.assertEqual(stops > 5, terminate)

    def test_it_equals_a_filter_on_each_member_in_every_autoreset_mode(self):
        for case in itertools.product([SyncVectorEnv, AsyncVectorEnv], AutoresetMode,
                                      [True, False]):
            with self.subTest(case):
                self.compare(*case)

    def test_actions_are_never_broadcast(self):
        controller, rewards = crane(), []
        envs = VectorSafetyFilter(SyncVectorEnv([partial(PlantEnv, controller)] * 3), controller,
                                  penalty=1)
        for action in [[6], [0], [-6]], [6, 0, -6]:
            envs.reset(seed=1)
            rewards.append(envs.step(action)[1])
        assert_array_equal(*rewards)
        self.assertRaisesRegex(lyapd.Error, r"shape \(3, 1\)", envs.step, [[6]])

    def test_an_environment_that_is_batched_itself(self):
        class Rails(gymnasium.vector.VectorEnv):
            """Cranes that stay where they are."""
            num_envs = 3
            single_action_space = gymnasium.spaces.Box(-6, 6, (1,))

            def reset(self, **_):
                return numpy.zeros((3, 4)), {}

            def step(self, u):
                return numpy.zeros((3, 4)), u[:, 0], *numpy.zeros((2, 3), bool), {}

        self.assertRaisesRegex(lyapd.Error, "terminate=False", VectorSafetyFilter, Rails(), crane())
        envs = VectorSafetyFilter(Rails(), crane(), terminate=False)
        envs.reset()
        _, applied, *_, infos = envs.step([[0.5], [100], [numpy.nan]])
        self.assertEqual(list(infos["verdict"]), ["passed", "projected", "fallback"])
        assert_allclose(applied, infos["u"][:, 0], rtol=1e-6)


if __name__ == "__main__":
    unittest.main()
