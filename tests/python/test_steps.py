"""Controllers, batches and simulators, used in all the ways that Python invites."""

import copy
import multiprocessing
import pickle
import sys
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import lyapd
import numpy as np
from rig import CONF, EXTERNAL, bits

MOTOR = lyapd.Controller(CONF / "dc-motor.yaml", EXTERNAL)
REST = np.array([signal.default for signal in MOTOR.plant.outputs])
Y = REST + 0.125
NOISY = {"start": {"theta": {"uniform": [0.1, 0.3]}}, "sensors": {"noise": {"theta": 0.001}}}


def fresh():
    return copy.copy(MOTOR)


def run(controller, ticks=30):
    return [bits(controller.step(Y, k / 10, 0.1)) for k in range(ticks)]


class Arguments(unittest.TestCase):
    def test_every_form_of_array(self):
        y = Y.astype(np.float32).astype(float)
        unaligned = np.frombuffer(b"\0" + y.tobytes(), offset=1)
        expected = bits(fresh().step(y, np.array([2.0])))
        for form in (list(y), tuple(y.tolist()), list(y.astype(np.float32)),
                     y.astype(np.float32), y.astype(">f8"), unaligned, np.repeat(y, 2)[::2],
                     y[::-1].copy()[::-1], np.ma.array(y), memoryview(y)):
            self.assertEqual(bits(fresh().step(form, 2)), expected)

    def test_no_sample(self):
        expected = bits(fresh().step([np.nan, *Y[1:]]))
        for form in [None, *Y[1:]], np.ma.array(Y, mask=np.arange(len(Y)) == 0):
            self.assertEqual(bits(fresh().step(form)), expected)

    def test_a_refusal_changes_nothing(self):
        controller = fresh()
        for y in (Y[1:], Y[None], Y[:, None], [], 0, Y + 0j, "1", [[1], [1, 2]], {"theta": 1},
                  Y.astype("M8[s]"), [10**400] * len(Y)):
            self.assertRaisesRegex(lyapd.Error, "^y must", controller.step, y)
        for name, value in (("proposal", [1, 2]), ("setpoint", []), ("setpoint_rate", 1),
                            ("missed", -1)):
            self.assertRaisesRegex(lyapd.Error, name, controller.step, Y, **{name: value})
        self.assertEqual(run(controller), run(fresh()))

    def test_wild_numbers(self):
        self.assertEqual(fresh().step(Y, np.nan).reason, "bad_proposal")
        self.assertTrue(fresh().step(Y, 0, np.nan).refused)
        controller = fresh()
        record = controller.step(Y * np.inf)
        self.assertTrue(record.refused and not record.enable and controller.estimate is None)
        self.assertIn("theta", controller.symptoms[0])

    def test_settings(self):
        for settings in ({"certificate.bound": {"theta": np.float32(0.5)}},
                         ["certificate.bound={theta: 0.5}"], "certificate.bound={theta: 0.5}"):
            controller = lyapd.Controller(CONF / "dc-motor.yaml", settings)
            self.assertAlmostEqual(controller.step(REST).tube[0], 0.5)
        self.assertWarnsRegex(UserWarning, "policy.kind", controller.step, Y, 1)

    def test_the_callers_arithmetic_is_kept(self):
        run(fresh())
        self.assertGreater(sys.float_info.min / 2, 0)


class Lives(unittest.TestCase):
    def test_latch_resume_and_reset(self):
        controller = fresh()
        first = run(controller)
        record = controller.step(Y)
        self.assertEqual(bits(pickle.loads(pickle.dumps(record))), bits(record))
        while not controller.step(Y + 1).latch:
            pass
        self.assertIsNone(copy.copy(controller).step(Y + 1, resume=True).latch)
        controller.reset()
        self.assertEqual(run(controller), first)

    def test_copies_pickles_and_forks(self):
        controller = fresh()
        run(controller, 25)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            elsewhere = pool.apply(run, (controller,))
        self.assertEqual([run(copy.deepcopy(controller)), run(controller)], [elsewhere] * 2)

    def test_a_pickle_of_changed_files_is_refused(self):
        Path("mine.yaml").write_text(f"plant: {CONF}/plants/dc-motor.yaml\n")
        pickled = pickle.dumps(lyapd.Controller("mine.yaml"))
        Path("mine.yaml").write_text(f"plant: {CONF}/plants/dc-motor.yaml\nweights: {{u: 2}}\n")
        self.assertRaisesRegex(lyapd.Error, "has changed", pickle.loads, pickled)


class Batches(unittest.TestCase):
    def test_members_are_controllers(self):
        random = np.random.default_rng(1)
        batch, singles = lyapd.Batch(MOTOR, 4), [fresh() for _ in range(4)]
        for tick in range(60):
            mask = random.random(4) < 0.8
            members = np.flatnonzero(mask)
            y = np.asfortranarray(Y + random.normal(0, 1e-3, (len(members), len(Y))))
            proposal, setpoint, chance = random.normal(0, 1, (3, len(members)))
            records = batch.step(y, 9 * proposal, setpoint[:, None] / 99, drive_off=chance < -2,
                                 lost=chance > 1, members=mask if tick % 2 else members)
            self.assertEqual(records.u.shape, (len(members), 1))
            for row, record in enumerate(records):
                frame = y[row], 9 * proposal[row], setpoint[row] / 99
                single = singles[members[row]].step(*([None] if chance[row] > 1 else frame),
                                                    drive_off=chance[row] < -2)
                self.assertEqual(bits(record), bits(single))
            if tick == 30:
                batch = pickle.loads(pickle.dumps(batch))
                batch.reset([1])
                singles[1].reset()
        np.testing.assert_equal(batch.estimate, [single.estimate for single in singles])
        self.assertEqual(len(batch.step(np.empty((0, len(Y))), members=[])), 0)

    def test_refusals(self):
        batch, y = lyapd.Batch(MOTOR, 2), np.tile(Y, (2, 1))
        for wrong in Y, y[:1], y.T, y[None]:
            self.assertRaisesRegex(lyapd.Error, "shape", batch.step, wrong)
        self.assertRaisesRegex(lyapd.Error, "twice", batch.step, y, members=[1, -1])
        for members in [2], [True], [0.5]:
            self.assertRaises(IndexError, batch.reset, members)
        self.assertRaises(lyapd.Error, lyapd.Batch, MOTOR, 0)
        self.assertRaises(MemoryError, lyapd.Batch, MOTOR, 10**15)

    def test_a_step_lets_other_threads_run_but_not_in(self):
        batch, y, refused = lyapd.Batch(MOTOR, 256), np.tile(Y, (256, 1)), threading.Event()

        def keep_stepping():
            while not refused.is_set():
                batch.step(y)

        # Only a thread that gives up the GIL by itself is now ever interrupted.
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(30)
        thread = threading.Thread(target=keep_stepping)
        thread.start()
        refused.set()
        self.assertRaisesRegex(RuntimeError, "another call", batch.reset)
        thread.join()


class Simulators(unittest.TestCase):
    def test_seeds(self):
        machine = lyapd.Simulator(MOTOR, NOISY)

        def path(machine):
            return [machine.step(1).y.tolist() for _ in range(5)]

        first = path(machine)
        self.assertRaisesRegex(TypeError, "within an episode", copy.copy, machine)
        for episode, seed, same in (0, 1, True), (1, 1, False), (0, 2**64 - 1, False):
            machine.reset(episode, seed=seed)
            twin = pickle.loads(pickle.dumps(machine))
            self.assertEqual(path(twin), again := path(machine))
            self.assertEqual(again == first, same)
        self.assertRaisesRegex(lyapd.Error, "seed", machine.reset, seed=-1)

    def test_threads_never_get_each_others_numbers(self):
        def is_alone(angle):
            machine = lyapd.Simulator(MOTOR, {"start": {"theta": angle}})
            return all(machine.x[0] == angle for _ in range(10000))

        with ThreadPoolExecutor(4) as pool:
            self.assertTrue(all(pool.map(is_alone, [0.1, 0.2, 0.3, 0.4])))

    def test_truth(self):
        wall = CONF.parent / "tests/plants/wall.yaml"
        Path("wall.yaml").write_text(f"plant: {wall}\n")
        machine = lyapd.Simulator("wall.yaml")
        machine.reset(start=np.full_like(machine.x, -0.25))
        self.assertEqual((machine.x[0], machine.broken), (-0.25, None))
        while machine.margins.min() > -1e-6:
            machine.step(1e9)
        self.assertEqual(machine.broken, machine.plant.constraints[machine.margins.argmin()])
        self.assertRaisesRegex(lyapd.Error, "start", machine.reset, start=machine.x * np.nan)
        self.assertRaisesRegex(lyapd.Error, "u must", machine.step, [1, 2])
        self.assertRaisesRegex(lyapd.Error, "duration", lyapd.Simulator, MOTOR, {"duraton": 1})
