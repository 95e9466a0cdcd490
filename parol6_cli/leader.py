"""`parol6 leader`"""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

if TYPE_CHECKING:
    from parol6_tasks.teleop.serial_leader import SerialLeader

app = Typer(help="Set up an exoskeleton or a leader arm on a serial port.", no_args_is_help=True)

Description = Annotated[
    Path | None, Option(metavar="FILE", help="Its YAML. [default: the published exoskeleton]")
]
_INTERVAL_S = 0.1


@app.command()
def show(
    port: Annotated[str, Argument(metavar="PORT", help="Such as /dev/ttyACM0.")],
    description: Description = None,
    once: Annotated[bool, Option("--once", help="Print one reading, and end.")] = False,
    wait_s: Annotated[
        float, Option(metavar="S", min=0, help="How long to wait for a reading.")
    ] = 5.0,
) -> None:
    """Show the counts, the angles, the buttons and the hand's position, until Ctrl-C."""
    from contextlib import suppress

    from rich.live import Live

    from parol6_tasks.teleop.serial_leader import SerialLeader

    with SerialLeader(port, description) as leader, suppress(KeyboardInterrupt):
        if once:
            print(_reading(leader, wait_s))
            return
        with Live(auto_refresh=False, redirect_stdout=False) as live:
            while True:
                text = _reading(leader, wait_s)
                if sys.stdout.isatty():
                    live.update(text, refresh=True)
                else:
                    print(text, flush=True)
                time.sleep(_INTERVAL_S)


@app.command()
def fit(
    table: Annotated[
        Path, Argument(metavar="TABLE_CSV", help="Columns potentiometer, count and angle_deg.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The description, with the new lines.")],
    description: Description = None,
    tolerance_deg: Annotated[
        float, Option(metavar="DEG", min=0.01, help="How far a row may be from its line.")
    ] = 2.0,
) -> None:
    """Fit each potentiometer's line to counts at measured angles."""
    from parol6_tasks.teleop.exoskeleton import load_exoskeleton
    from parol6_tasks.teleop.potentiometers import fit_table, write_fitted

    exoskeleton = load_exoskeleton(description)
    fits = fit_table(table, exoskeleton, tolerance_deg)
    write_fitted(out, exoskeleton, fits)
    for number in range(1, len(exoskeleton.potentiometers) + 1):
        if found := fits.get(number):
            line = found.potentiometer
            print(
                f"Potentiometer {number}: {line.deg_per_count:.4f}° a count "
                f"{line.deg_at_zero:+.2f}°, within {found.worst_deg:.2f}° of {found.rows} rows."
            )
        else:
            print(f"Potentiometer {number}: not in the table, so its line is unchanged.")
    print(f"Wrote {out}.")


def _reading(leader: "SerialLeader", wait_s: float) -> str:
    import numpy as np

    from parol6_tasks.teleop.chain import Chain

    line, exoskeleton = leader.wait_for_line(wait_s), leader.exoskeleton
    q, rails = exoskeleton.angles(line.counts), exoskeleton.at_rail(line.counts)
    x, y, z = 1000 * Chain(exoskeleton.links).position(q)
    rows = [
        f"{index + 1:13}  {count:5}  {np.degrees(q[index]):9.1f}{'  at an end' * int(rails[index])}"
        for index, count in enumerate(line.counts)
    ]
    hold, grip = ("pressed" if down else "released" for down in (line.held, line.grip))
    hand = f"Hand at {x:.0f}, {y:.0f}, {z:.0f} mm. Hold {hold}, grip {grip}."
    return "\n".join(["potentiometer  count  angle_deg", *rows, hand])
