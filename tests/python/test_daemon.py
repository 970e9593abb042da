"""The package beside the real daemon and lyapctl."""

import csv
import io
import json
import os
import pickle
import signal
import unittest
from pathlib import Path

import lyapd
import numpy as np
from rig import CONF, EXTERNAL, bits, daemon, lyapctl, options

ACTUATOR = CONF / "actuator.yaml"
MOTOR = CONF / "dc-motor.yaml"
# The machine is hot and wears fast, so each snapshot has another gain.
EVENTFUL = {
    "duration": 2, "start": {"theta": 0.3, "T": 60, "W": 0.2}, "pace": {"W": 100},
    "sensors": {"noise": "declared"}, "link": {"loss": 0.03},
    "proposal": {"u": "-15*(theta - theta_setpoint) - 4*omega"},
    "events": [{"at": 0.5, "setpoint": {"theta": "0.2*t"}},
               {"at": 0.7, "until": 0.9, "proposal": "max"},
               {"at": 1, "until": 1.1, "drive_off": True}, {"at": 1.8, "proposal": "nan"}]}
# It has no model file, and its gain is solved again as the setpoint moves.
FLIGHT = {"duration": 1.5, "sensors": {"noise": "declared"}, "setpoint_rates": False,
          "setpoint": {"x": "0.3*(1 - cos(2*t))"}, "events": [{"at": 0.3, "setpoint": {"psi": 3}}]}


class Lockstep(unittest.TestCase):
    def verdicts_of_both(self, path, settings, scenario, **client_options):
        controller = lyapd.Controller(path, settings)
        machine = lyapd.Simulator(controller, scenario)
        verdicts, missed, u = set(), 0, None
        with daemon(path, settings) as address, lyapd.Client(address, **client_options) as client:
            while machine.tick < machine.ticks:
                reply = client.exchange(*machine.frame, timeout=30)
                missed += 1
                if reply:
                    record = controller.step(*machine.frame, missed=missed - 1)
                    self.assertEqual(bits(record, reply._fields), bits(reply))
                    if reply.verdict == "projected" and machine.frame.proposal is not None:
                        self.assertEqual(record.proposal, machine.frame.proposal)
                    verdicts.add(reply.verdict)
                    missed, u = 0, reply.u
                machine.step(u)
        return verdicts

    def test_proposals_and_setpoints(self):
        self.assertLessEqual({"passed", "projected", "fallback", "safe"},
                             self.verdicts_of_both(ACTUATOR, EXTERNAL, EVENTFUL))

    def test_designed_at_start_over_shared_memory(self):
        self.assertIn("passed", self.verdicts_of_both(
            CONF / "quadrotor.yaml", {"shm.name": "flight"}, FLIGHT, shm="flight"))

    def test_trained_policy_in_sealed_json(self):
        Path("key").write_text("0123456789abcdef" * 2)
        Path("key").chmod(0o600)
        brief = {"duration": 0.2, "start": {"theta": 0.5}}
        self.assertTrue(self.verdicts_of_both(ACTUATOR, {"udp.key": "key"}, brief, key="key",
                                              json=True) & {"passed", "projected"})

    def test_uneven_times_and_a_long_gap(self):
        settings = {"clock.mode": "lockstep", "clock.lockstep_t": "true"}
        timed, untimed = lyapd.Controller(MOTOR, settings), lyapd.Controller(MOTOR)
        batch, frame = lyapd.Batch(timed, 1), lyapd.Simulator(timed, {"start": {"theta": 1}}).frame
        times = np.cumsum(np.random.default_rng(1).uniform(0.3, 2.7, 20)) * timed.period
        with daemon(MOTOR, settings) as address, lyapd.Client(address) as client:
            for t in times:
                reply = client.exchange(frame.y, t=t, timeout=30)
                for record in timed.step(frame.y, t=t), batch.step([frame.y], t=[t])[0]:
                    self.assertEqual(bits(record, reply._fields), bits(reply))
                other = untimed.step(frame.y, t=t)
            self.assertNotEqual(other.V, reply.V)
            reply = client.exchange(frame.y, seq=len(times) + 10**6, timeout=30)
        self.assertEqual(bits(timed.step(frame.y, missed=10**6), reply._fields), bits(reply))


class Clients(unittest.TestCase):
    def test_policy_process(self):
        settings = EXTERNAL | {"policy.shm": "mind", "policy.deadline": 0.05}
        with (daemon(MOTOR, settings) as address, lyapd.Client(address) as bridge,
              lyapd.Client(shm="mind") as policy):
            y = [signal.default for signal in lyapd.Controller(MOTOR).plant.outputs]
            estimate = None
            while not estimate:
                bridge.exchange(y, timeout=30)
                estimate = policy.receive_estimate(0.02)
            self.assertTrue(policy.send_proposal(estimate, 0.001))
            self.assertRaisesRegex(lyapd.Error, "1 value", policy.send_proposal, estimate, [1, 2])
            self.assertRaisesRegex(lyapd.Error, "one list", bridge.send, [y])
            self.assertTrue(bridge.send(y))
            reply = bridge.receive(30)
            self.assertEqual(reply.seq, reply.tick)

    def test_refusals(self):
        self.assertRaises(lyapd.Error, lyapd.Client, "no address")
        client = lyapd.Client(shm="absent")
        self.assertIsNone(client.receive())
        self.assertRaisesRegex(TimeoutError, "absent", client.exchange, [0], timeout=0.01)
        self.assertRaisesRegex(lyapd.Error, "timeout", client.receive, np.nan)
        self.assertRaisesRegex(lyapd.Error, "up to 1024", client.send, np.zeros(1025))
        self.assertRaisesRegex(lyapd.Error, "applied", client.send, [0], [0], applied=[0, 0])
        self.assertRaises(TypeError, pickle.dumps, client)
        if not os.fork():
            try:
                client.receive()
            except RuntimeError:
                os._exit(0)
            os._exit(1)
        self.assertEqual(os.wait()[1], 0)
        former = signal.signal(signal.SIGALRM, signal.default_int_handler)
        with self.assertRaises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.01)
            client.receive(np.inf)
        signal.signal(signal.SIGALRM, former)
        client.close()
        self.assertRaisesRegex(RuntimeError, "closed", client.send, [0])


class Lyapctl(unittest.TestCase):
    def test_query(self):
        controller = lyapd.Controller(MOTOR)
        x = [0.1 + signal.default for signal in controller.plant.states + controller.plant.context]
        for question in {"x": x}, {"x": x, "u": [2], "setpoint": [0.3]}:
            printed = lyapctl("query", "-c", MOTOR, text=json.dumps(question)).stdout
            answer = controller.query(**question)._asdict()
            self.assertEqual({key: np.array(value).tolist() for key, value in answer.items()},
                             json.loads(printed))
        self.assertRaisesRegex(lyapd.Error, "the states", controller.query, x + [0])
        self.assertRaisesRegex(lyapd.Error, r"u\[0\]", controller.query, x, np.nan)

    def test_messages(self):
        settings = {"certificate.alfa": 1}
        with self.assertRaises(lyapd.Error) as caught:
            lyapd.Controller(MOTOR, settings)
        said = lyapctl("query", *options(MOTOR, settings), text="").stderr
        self.assertEqual(f"lyapctl: {caught.exception}\n", said)

    def test_simulator_is_that_of_eval(self):
        Path("eventful.yaml").write_text(json.dumps(EVENTFUL))
        controller = lyapd.Controller(ACTUATOR, EXTERNAL)
        machine = lyapd.Simulator(controller, "eventful.yaml")
        frame, errors = machine.reset(3), []
        while machine.tick < machine.ticks:
            errors.append(machine.error[0])
            frame = machine.step(controller.step(*frame).u)
        score = lyapctl("eval", *options(ACTUATOR, EXTERNAL), "eventful.yaml", "-e", "3", "--each",
                        "--controllers", "certified", "--baselines", "", "-f", "json").stdout
        self.assertAlmostEqual(json.loads(score)["rmse"], np.sqrt(np.mean(np.square(errors))), 12)

    def test_logs_rotated_and_damaged(self):
        y = [signal.default for signal in lyapd.Controller(MOTOR).plant.outputs]
        with daemon(MOTOR, {}, "whole") as address, lyapd.Client(address) as client:
            sent = [client.exchange(y, setpoint=k / 100, timeout=30).u[0] for k in range(50)]
        start, *lines = Path("whole").read_bytes().splitlines(keepends=True)
        Path("part.1").write_bytes(start + b"".join(lines[:20]) + b'{"type": "tick", "t')
        Path("part").write_bytes(b"\xef\xbb\xbf" + start + b"\0\0" + b"".join(lines[20:]))
        with self.assertWarnsRegex(UserWarning, "2 place"):
            log = lyapd.read_log("part", rotated=True)
        self.assertEqual(log["u.u"][:50].tolist(), sent)
        rows = list(csv.DictReader(io.StringIO(lyapctl("export", "whole").stdout)))
        self.assertEqual(list(log), list(rows[0]))
        for name, column in log.items():
            read = (lambda cell: cell or None) if column.dtype == object else (
                lambda cell: float(cell or "nan"))
            np.testing.assert_equal(column.tolist(), [read(row[name]) for row in rows])
        self.assertEqual(lyapd.read_log("whole", start=log["t"][3], end=log["t"][4])["seq"].size, 2)
        self.assertIn("bridge", lyapd.read_log("whole", type="event")["event"])
        self.assertRaisesRegex(lyapd.Error, "not a lyapd log", lyapd.read_log, MOTOR)
        self.assertRaisesRegex(lyapd.Error, "absent: No such", lyapd.read_log, "whole", "absent")
