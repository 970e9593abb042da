"""A bridge's or a policy process's link to a running lyapd."""

import os
from typing import NoReturn, overload

from numpy.typing import ArrayLike

from lyapd import _core
from lyapd._results import Estimate, Reply
from lyapd._values import Error, Path, as_count


class Client:
    """Talks to lyapd over UDP or shared memory. See lyap-frames(7).

    `udp` is lyapd's udp.listen, and `shm` its shm.name, which takes the place of that. `key` is
    the file that udp.key names, and `reply` a port, or address:port, to send from and listen on.
    It finds lyapd whenever that starts or restarts. Waiting releases the GIL.
    """

    def __init__(self, udp: str = "127.0.0.1:5927", *, shm: str | None = None,
                 key: Path | None = None, reply: int | str | None = None,
                 json: bool = False) -> None:
        texts = (udp, shm, key, None if reply is None else str(reply))
        if udp is None and shm is None:
            raise Error("a client needs udp or shm")
        self._handle = _core.client_open(
            *(None if text is None else os.fsencode(text) for text in texts), bool(json))
        self._address = shm or udp
        self._last = -1

    def _number(self, seq: int | None) -> int:
        return (self._last + 1) % 2**64 if seq is None else as_count(seq, "seq")

    def send(self, y: ArrayLike | None, proposal: ArrayLike | None = None,
             setpoint: ArrayLike | None = None, setpoint_rate: ArrayLike | None = None,
             setpoint_acceleration: ArrayLike | None = None, applied: ArrayLike | None = None,
             drive_off: bool = False, *, t: float | None = None, seq: int | None = None) -> bool:
        """Sends a frame, and never waits. False if it did not leave, as while lyapd is absent.

        `seq` counts by itself. With None for `y` the frame is lost: it only uses up its number.
        """
        seq = self._number(seq)
        left = y is not None and _core.client_send(
            self._handle, y, proposal, setpoint, setpoint_rate, setpoint_acceleration, applied,
            bool(drive_off), t, seq)
        self._last = seq
        return left

    def receive(self, timeout: float = 0.0) -> Reply | None:
        """The newest unread reply, after waiting up to `timeout` seconds for there to be one."""
        fields = _core.client_receive(self._handle, timeout)
        return None if fields is None else Reply._make(fields)

    @overload
    def exchange(self, y: ArrayLike, proposal: ArrayLike | None = ...,
                 setpoint: ArrayLike | None = ..., setpoint_rate: ArrayLike | None = ...,
                 setpoint_acceleration: ArrayLike | None = ..., applied: ArrayLike | None = ...,
                 drive_off: bool = ..., *, t: float | None = ..., seq: int | None = ...,
                 timeout: float = ...) -> Reply:
        ...

    @overload
    def exchange(self, y: None, proposal: ArrayLike | None = ...,
                 setpoint: ArrayLike | None = ..., setpoint_rate: ArrayLike | None = ...,
                 setpoint_acceleration: ArrayLike | None = ..., applied: ArrayLike | None = ...,
                 drive_off: bool = ..., *, t: float | None = ..., seq: int | None = ...,
                 timeout: float = ...) -> None:
        ...

    def exchange(self, y: ArrayLike | None, proposal: ArrayLike | None = None,
                 setpoint: ArrayLike | None = None, setpoint_rate: ArrayLike | None = None,
                 setpoint_acceleration: ArrayLike | None = None, applied: ArrayLike | None = None,
                 drive_off: bool = False, *, t: float | None = None, seq: int | None = None,
                 timeout: float = 1.0) -> Reply | None:
        """For lockstep: sends a frame, again if need be, until its reply comes.

        Raises TimeoutError if none does. A lost frame has no reply, so that gives None.
        """
        seq = self._number(seq)
        fields = None if y is None else _core.client_exchange(
            self._handle, y, proposal, setpoint, setpoint_rate, setpoint_acceleration, applied,
            bool(drive_off), t, seq, timeout)
        self._last = seq
        if fields is None and y is not None:
            raise TimeoutError(f"{self._address}: lyapd did not answer within {timeout:g} s; if it "
                               "is running, its log says why it refuses these frames")
        return None if fields is None else Reply._make(fields)

    def receive_estimate(self, timeout: float = 0.0) -> Estimate | None:
        """For a policy process, on policy.listen or policy.shm: the newest unread estimate."""
        fields = _core.client_receive_estimate(self._handle, timeout)
        return None if fields is None else Estimate._make(fields)

    def send_proposal(self, estimate: Estimate, proposal: ArrayLike) -> bool:
        """Answers an estimate that this client received. False if the answer did not leave."""
        return _core.client_send_proposal(self._handle, estimate.tick, proposal)

    def close(self) -> None:
        """Gives up the socket or the channel."""
        _core.client_close(self._handle)

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Client cannot be copied or pickled; open one in each process")
