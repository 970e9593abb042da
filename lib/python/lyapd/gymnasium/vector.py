# mypy: allow-subclassing-any
"""The safety filter round a vector environment, with one batched step for all its members."""
import copy
from typing import Any, TypeAlias

import gymnasium
import numpy
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from numpy.typing import ArrayLike, NDArray

from lyapd import Batch, Error
from lyapd.gymnasium.coupling import (Actions, Array, Info, Measure, Source, describe, load,
                                      read_frame, steps_per_tick)

Mask: TypeAlias = NDArray[numpy.bool_]


def blank(like: NDArray[Any], rows: int) -> NDArray[Any]:
    return numpy.full((rows, *like.shape[1:]), None if like.dtype == object else 0, like.dtype)


def overlay(base: Info, top: Info, rows: Mask) -> Info:
    """Vector infos: those rows from `top`, and the others from `base`."""
    merged: Info = {}
    for key, like in (base | top).items():
        if isinstance(like, dict):
            merged[key] = overlay(base.get(key, {}), top.get(key, {}), rows)
            continue
        old, new = (info[key] if key in info else blank(like, len(rows)) for info in (base, top))
        merged[key] = numpy.where(rows, new.T, old.T).T
    return merged


def with_masks(fields: Info, rows: Mask) -> Info:
    """Beside each key of a vector info, `_key` says which members have it."""
    return {f"_{key}": rows.copy() for key in fields if key[0] != "_"} | fields


class VectorSafetyFilter(gymnasium.vector.VectorWrapper):
    """SafetyFilter for each member of a vector environment, in any of its autoreset modes.

    The arguments are SafetyFilter's, but `measure` takes and gives a row for each member. The
    members cannot wait for each other, so a step is one tick.
    """

    def __init__(self, env: gymnasium.vector.VectorEnv[Any, Any, Any], controller: Source, *,
                 measure: Measure | None = None, scale: ArrayLike = 1.0, offset: ArrayLike = 0.0,
                 dt: float | None = None, penalty: float = 0.0, terminate: bool = True) -> None:
        super().__init__(env)
        loaded, inner = load(controller), env.unwrapped
        is_stock = isinstance(inner, (SyncVectorEnv, AsyncVectorEnv))
        # Environments of one class share their metadata, so the attribute is surer.
        self._mode = AutoresetMode(getattr(inner, "autoreset_mode", None)
                                   or env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        if terminate and not is_stock and self._mode != AutoresetMode.DISABLED:
            raise Error(f"a stop must reset one member alone, which {type(inner).__name__} may "
                        "not do; give terminate=False, and read info['latch']")
        if dt is None and is_stock:
            dt = inner.get_attr("dt")[0] if all(inner.call("has_wrapper_attr", "dt")) else None
        if steps_per_tick(loaded, getattr(inner, "dt", None) if dt is None else dt) != 1:
            raise Error(f"a vector environment's step must be the tick of {loaded.period:g} s; "
                        "else put a SafetyFilter round each member")
        self.batch = Batch(loaded, self.num_envs)
        self._actions = Actions(env.single_action_space, loaded, scale, offset)
        self._measure, self._penalty, self._terminate = measure, penalty, terminate
        self._outputs = len(loaded.plant.outputs)
        self._frames: Info | None = None
        self._everyone: Mask = numpy.ones(self.num_envs, bool)
        self._ended = ~self._everyone  # their next step is a reset
        self._stopped = ~self._everyone  # and the environment does not know

    def reset(self, *, seed: int | list[int] | None = None,
              options: Info | None = None) -> tuple[Any, Info]:
        rows = (options or {}).get("reset_mask", self._everyone)
        observations, infos = self.env.reset(seed=seed, options=options)
        self.batch.reset(rows)
        self._ended, self._stopped = self._ended & ~rows, self._stopped & ~rows
        self._frames = overlay(self._frames or {}, self._sense(observations, infos), rows)
        return observations, infos

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Info]:
        proposals = self._actions.to_inputs(actions, self.num_envs)
        verdicts = self._tick(proposals, ~self._ended)
        u = numpy.where(self._ended[:, None], self._actions.safe, verdicts.get("u", 0.0))
        observations, rewards, terminated, truncated, infos = self.env.step(
            self._actions.from_inputs(u))
        infos = infos | verdicts
        if self._penalty:
            charges = self._penalty * self._actions.correction(proposals, u)
            rewards = rewards - charges * ~self._ended
        latched = verdicts.get("latch", ~self._everyone).astype(bool) & self._terminate
        stopped = latched & ~(terminated | truncated)
        terminated = terminated | latched
        if self._mode == AutoresetMode.NEXT_STEP:
            fresh = self._ended
            if self._stopped.any():
                observations, infos = self._restart(infos, self._stopped)
                rewards = numpy.where(fresh, 0, rewards)
                terminated, truncated = terminated & ~fresh, truncated & ~fresh
            self._ended, self._stopped = terminated | truncated, stopped
        else:
            fresh = (terminated | truncated) & (self._mode == AutoresetMode.SAME_STEP)
            if fresh.any():
                observations, infos = self._close_episodes(observations, infos, verdicts, fresh,
                                                           stopped)
        if fresh.any():
            self.batch.reset(fresh)
        self._frames = self._sense(observations, infos)
        return observations, rewards, terminated, truncated, infos

    def _sense(self, observations: Any, infos: Info) -> Info:
        frames = read_frame(self._measure, observations, infos)
        for name, rows in frames.items():
            if rows.shape[:1] != (self.num_envs,):
                raise Error(f"{name} must have a row for each of the {self.num_envs} members, but "
                            f"its shape is {rows.shape}")
        return with_masks(frames, self._everyone)

    def _tick(self, proposals: Array, live: Mask) -> Info:
        """One batched step for each group of members whose frames have the same fields."""
        if self._frames is None:
            raise gymnasium.error.ResetNeeded("call reset() before step()")
        frames: Info = {"y": numpy.zeros((self.num_envs, self._outputs)), "_y": ~self._everyone,
                        **self._frames}
        names = [name for name in frames if name[0] != "_" and name != "y"]
        kinds = sum((frames["_" + name] << bit for bit, name in enumerate(names)),
                    numpy.zeros(self.num_envs, int))
        verdicts: Info = {}
        for kind in numpy.unique(kinds[live]):
            rows = live & (kinds == kind)
            given = {name: frames[name][rows] for bit, name in enumerate(names) if kind >> bit & 1}
            records = self.batch.step(frames["y"][rows], proposals[rows], **given,
                                      lost=~frames["_y"][rows], members=rows)
            for key, values in describe(records).items():
                verdicts.setdefault(key, blank(values, self.num_envs))[rows] = values
        return with_masks(verdicts, live)

    def _restart(self, infos: Info, rows: Mask) -> tuple[Any, Info]:
        observations, first = self.env.reset(options={"reset_mask": rows})
        return observations, overlay(infos, first, rows)

    def _close_episodes(self, observations: Any, infos: Info, verdicts: Info, ended: Mask,
                        stopped: Mask) -> tuple[Any, Info]:
        """Under SAME_STEP, does for stopped members what the environment did for the others."""
        if stopped.any():
            last = numpy.full(self.num_envs, None)
            for i, row in enumerate(gymnasium.vector.utils.iterate(self.observation_space,
                                                                   observations)):
                last[i] = copy.deepcopy(row)
            plain = {key: value for key, value in infos.items() if "final_" not in key[:7]}
            final = with_masks({"final_obs": last, "final_info": plain}, stopped)
            observations, infos = self._restart(infos, stopped)
            infos |= overlay({key: infos[key] for key in final if key in infos}, final, stopped)
        infos["final_info"] = infos.get("final_info", {}) | overlay({}, verdicts, ended)
        return observations, infos | verdicts
