"""The log, t,j1..j6,x,y,z: what the arm did."""

from collections.abc import Callable
from pathlib import Path

from parol6_core.devices import Photo
from parol6_core.errors import Refusal
from parol6_core.files import cannot_write
from parol6_tasks.teleop.pilot import State

_HEADER = "t,j1,j2,j3,j4,j5,j6,x,y,z\n"


class Log:
    """A row for each tick in which `clock` has advanced.

    The angles include the calibration's offsets, and x, y, z is the TCP that they give.
    """

    def __init__(self, path: Path, clock: Callable[[State], float | None]) -> None:
        self.path, self._clock = path.expanduser(), clock
        if self.path.exists():
            raise Refusal(f"{self.path} exists, and a log is never replaced. Choose another name.")
        self._last: float | None = None
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self.path.open("x", buffering=1)
            self._file.write(_HEADER)
        except OSError as error:
            raise cannot_write(self.path, error) from error

    def __call__(self, state: State, photo: Photo | None) -> None:
        if (t := self._clock(state)) is not None and t != self._last:
            self._last, values = t, (t, *state.q, *state.T_base_tcp[:3, 3])
            try:
                self._file.write(",".join(f"{value:.6f}" for value in values) + "\n")
            except OSError as error:
                raise cannot_write(self.path, error) from error

    def close(self) -> None:
        """A log with no row is removed."""
        self._file.close()
        if self._last is None:
            self.path.unlink()
