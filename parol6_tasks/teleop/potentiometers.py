"""Fit each potentiometer's straight line to counts at measured angles."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from parol6_core.errors import Refusal
from parol6_core.files import write_yaml
from parol6_core.tables import Table
from parol6_tasks.teleop.exoskeleton import Exoskeleton, Potentiometer

COLUMNS = ("potentiometer", "count", "angle")
MIN_ANGLES, MIN_SPAN_DEG = 3, 30.0
MAX_TRAVEL_DEG = 4000.0
"""Over all of its counts. A potentiometer has at most ten turns."""


@dataclass(frozen=True)
class Fit:
    potentiometer: Potentiometer
    rows: int
    worst_deg: float


def fit_table(path: Path, exoskeleton: Exoskeleton, tolerance_deg: float) -> dict[int, Fit]:
    """By the potentiometer's number, from 1, for those that the table has."""
    return {
        number: _fit(rows, exoskeleton, tolerance_deg, f"{path}, potentiometer {number}")
        for number, rows in sorted(_measurements(path, exoskeleton).items())
    }


def write_fitted(path: Path, exoskeleton: Exoskeleton, fits: dict[int, Fit]) -> None:
    """The whole description, with the fitted lines in place of the old."""
    content = exoskeleton.model_dump(mode="json", exclude_unset=True)
    for number, fit in fits.items():
        content["potentiometers"][number - 1] = fit.potentiometer.model_dump()
    write_yaml(path, content)


def _measurements(path: Path, exoskeleton: Exoskeleton) -> dict[int, list[tuple[float, ...]]]:
    table, total = Table(path, COLUMNS), len(exoskeleton.potentiometers)
    columns = [table.columns.index(name) for name in COLUMNS]
    found: dict[int, list[tuple[float, ...]]] = defaultdict(list)
    for line, cells in table:
        number, count, angle = table.numbers(line, cells, columns)
        if number not in range(1, total + 1):
            raise Refusal(
                f"{path}, line {line}: there is no potentiometer {number:g}. Give 1 to {total}."
            )
        if exoskeleton.at_rail(count):
            raise Refusal(
                f"{path}, line {line}: the count {count:g} is at or past an end of 0 to "
                f"{exoskeleton.max_count}. Measure further from the end, or correct max_count."
            )
        found[int(number)].append((line, count, np.degrees(angle)))
    if not found:
        raise Refusal(f"{path} has no rows. Add one for each angle that you measured.")
    return dict(found)


def _fit(
    rows: list[tuple[float, ...]], exoskeleton: Exoskeleton, tolerance_deg: float, source: str
) -> Fit:
    lines, counts, angles = np.array(rows).T
    if len(set(angles)) < MIN_ANGLES or np.ptp(angles) < MIN_SPAN_DEG:
        raise Refusal(
            f"{source}: the angles are too few or too close. Measure at least {MIN_ANGLES}, "
            f"over {MIN_SPAN_DEG:g}° or more."
        )
    if np.ptp(angles) * exoskeleton.max_count > MAX_TRAVEL_DEG * np.ptp(counts):
        raise Refusal(
            f"{source}: the count changes by only {np.ptp(counts):g} over {np.ptp(angles):.0f}°. "
            "If the angles are degrees, name their column angle_deg. Otherwise check its shaft."
        )
    slope, zero = np.polyfit(counts, angles, 1)
    misses = np.abs(slope * counts + zero - angles)
    if misses.max() > tolerance_deg or not round(slope, 7):
        raise Refusal(
            f"{source}: line {lines[misses.argmax()]:.0f} is {misses.max():.1f}° off the straight "
            f"line, and {tolerance_deg:g}° is allowed. Measure again, and check that the shaft "
            "does not slip and that the taper is linear."
        )
    line = Potentiometer(deg_per_count=round(slope, 7), deg_at_zero=round(zero, 3))
    return Fit(line, len(rows), float(misses.max()))
