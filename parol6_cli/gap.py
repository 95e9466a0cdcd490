"""`parol6 gap`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def gap(
    session: Annotated[Path, Argument(metavar="SESSION_DIR", help="With images and j1..j6.")],
    calibration: Annotated[
        Path | None,
        Option(metavar="FILE", help="[default: the session's hand_eye.yaml, or solve it]"),
    ] = None,
    cell: Annotated[
        Path | None, Option(metavar="FILE", help="For the tool to draw. [default: a bare flange]")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The page. [default: SESSION_DIR/gap.html]")
    ] = None,
) -> None:
    """Report how far the simulation is from a session's photographs, before and after."""
    from parol6_sim.gap_report import report_gap

    print(report_gap(session, calibration, cell, out))
