"""A CSV file as the leader: t,x,y,z, the wanted position of the TCP in base_link."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from parol6_core.errors import Refusal
from parol6_core.poses import Array
from parol6_core.tables import Table
from parol6_tasks.teleop.leader import Hand, Workspace

MAX_ROWS, MAX_SECONDS = 1_000_000, 4 * 3600
MAX_GAP_S = 60.0
_MAX_POSITION_M = 2.0
_COLUMNS = ("t", "x", "y", "z")
_ARRIVED_M, _STILL_M, _STILL_S = 0.0005, 0.0002, 1.5


def read_path(path: Path) -> Array:
    """Rows (N, 4), or a refusal before anything moves."""
    table = Table(path, _COLUMNS)
    columns, rows = [table.columns.index(name) for name in _COLUMNS], list[list[float]]()
    for line, cells in table:
        if len(rows) == MAX_ROWS:
            raise Refusal(f"{path} has over {MAX_ROWS:,} rows. Split it.")
        t, *position = row = table.numbers(line, cells, columns)
        if max(map(abs, position)) > _MAX_POSITION_M:
            raise Refusal(
                f"{path}, line {line}: that is over {_MAX_POSITION_M:g} m away. Give metres, or "
                "name the columns x_mm, y_mm, z_mm."
            )
        if rows and not 0 < t - rows[-1][0] <= MAX_GAP_S:
            raise Refusal(
                f"{path}, line {line}: t goes from {rows[-1][0]:g} to {t:g}. It must rise, in "
                f"seconds, by at most {MAX_GAP_S:g} a row."
            )
        rows.append(row)
    if not rows:
        raise Refusal(f"{path} has no rows. Add one for each point of the path.")
    if rows[-1][0] - rows[0][0] > MAX_SECONDS:
        raise Refusal(f"{path} lasts over {MAX_SECONDS // 3600} hours. Give t in seconds.")
    return np.array(rows)


class PathLeader:
    """The arm comes to the first point from above. Then the clock starts, and runs while `held`.

    It ends once the arm has come to the last point.
    """

    workspace = Workspace()

    def __init__(
        self, rows: Array, tcp: Callable[[], Array], held: Callable[[], bool] = lambda: True
    ) -> None:
        self._times, self._positions, self._tcp, self._held = rows[:, 0], rows[:, 1:], tcp, held
        self.time: float | None = None
        """On the file's clock."""
        self._now = self._moved_at = 0.0
        self._last = np.full(3, np.inf)
        self._approach: list[Array] = []

    def read(self, now: float) -> Hand | None:
        held, dt, self._now = self._held(), min(now - self._now, 0.1), now
        self._moved_at = self._moved_at if held else now
        if self.time is None:
            return Hand(self._approaching(now), held)
        self.time += dt * held
        if self.time <= self._times[-1]:
            self._moved_at = now
        elif self._has_come(self._positions[-1], now):
            return None
        after = min(int(np.searchsorted(self._times, self.time)), len(self._times) - 1)
        span = slice(max(after - 1, 0), after + 1)
        position = [
            np.interp(self.time, self._times[span], axis) for axis in self._positions[span].T
        ]
        return Hand(np.array(position), held)

    def _approaching(self, now: float) -> Array:
        if not self._approach:
            x, y, z = first = self._positions[0]
            self._approach = [np.array([x, y, max(z, self._tcp()[2])]), first]
        if self._has_come(point := self._approach[0], now):
            self._approach, self._moved_at = self._approach[1:], now
            self.time = None if self._approach else float(self._times[0])
        return point

    def _has_come(self, point: Array, now: float) -> bool:
        """Or as near as it can."""
        if np.linalg.norm((here := self._tcp()) - self._last) > _STILL_M:
            self._last, self._moved_at = here, now
        arrived = np.linalg.norm(here - point) < _ARRIVED_M
        return bool(now - self._moved_at > (0.1 if arrived else _STILL_S))
