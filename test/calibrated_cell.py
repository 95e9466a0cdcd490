"""A simulated cell's solved session, and its camera behind the stand-in controller."""

import cv2
import numpy as np
from arm_bench import StreamedCamera

from parol6_calib import jobs
from parol6_calib.live.guided import GuidedSession
from parol6_calib.live.notebook import Album
from parol6_cli.rig import open_rig
from parol6_core.results import HandEyeResult

SEED = 3
"""Its J5 is 12° off, so offsets that are missing or doubled cannot hide."""


def calibrate(folder, mode, earlier=None):
    """Record and solve a session in `folder`, through a rig that has the `earlier` result."""
    with open_rig("sim", cell=None, mode=mode, seed=SEED, calibration=earlier) as rig:
        album = Album(folder, rig.sim.chain, mode, rig.sim.target)
        GuidedSession(rig.arm, rig.imager, album).run()
    jobs.hand_eye([folder], folder / "hand_eye.yaml")
    return HandEyeResult.read(folder / "hand_eye.yaml")


def saved(path, result, **changes):
    path.write_text(result.model_copy(update=changes).text())
    return path


class CellCamera(StreamedCamera):
    """What the cell's camera sees where the controller's arm last rested."""

    def __init__(self, cell, controller):
        self._cell, self._controller, self._shown = cell, controller, None
        self._picture()
        super().__init__()

    def _picture(self):
        q = self._controller.q
        if self._shown is None or not (self._controller.moving or np.array_equal(q, self._shown)):
            color = self._cell.render(q + self._cell.faults.offsets).color
            self._shown, self._jpeg = q, cv2.imencode(".jpg", color[..., ::-1])[1].tobytes()
        return self._jpeg
