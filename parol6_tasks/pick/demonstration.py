"""A calibration for the bench, got as an owner would get it."""

import tempfile
from pathlib import Path

from parol6_calib.hand_eye import solve
from parol6_calib.live.guided import GuidedSession
from parol6_calib.live.notebook import Album
from parol6_core.errors import Refusal
from parol6_core.guard import Guard, GuardedArm
from parol6_core.modes import MODES, mode_named
from parol6_core.results import HandEyeResult, Mode
from parol6_sim.cell import SimArm, SimCell, SimImager

CALIBRATING = "No calibration was given, so a guided session runs in the simulated cell first."


def bench_mode(asked: str | None, calibration: HandEyeResult | None) -> Mode:
    """The one asked for, or else the calibration's."""
    if not asked:
        return calibration.mode if calibration else MODES[0]
    mode = mode_named(asked, MODES)
    if calibration and calibration.mode != mode:
        raise Refusal(f"The calibration is for {calibration.mode}, not {mode}. Leave out the mode.")
    return mode


def simulated_calibration(mode: Mode, seed: int) -> HandEyeResult:
    """From a guided session in the cell that has the faults of the bench with that seed."""
    cell = SimCell(mode, seed)
    arm = GuardedArm(SimArm(cell), Guard(cell.body, cell.cell))
    with tempfile.TemporaryDirectory(prefix="parol6-") as folder:
        album = Album(Path(folder), cell.chain, mode, cell.target)
        GuidedSession(arm, SimImager(cell), album).run()
        return solve([album.session()])[0].result
