"""Draw the simulated arm and target over a session's photograph."""

import cv2
import numpy as np

from parol6_calib.board import board_picture
from parol6_calib.hand_eye.model import at_scale
from parol6_calib.session import Session
from parol6_core.arm.body import Body
from parol6_core.camera import View
from parol6_core.canvas import Canvas
from parol6_core.image_file import read_image
from parol6_core.poses import Array, transform
from parol6_sim.gap import Comparison
from parol6_sim.render.scene import Scene, SceneRenderer, printed_sheet

KEY = (
    "The simulated arm is orange and its target blue. Green rings are the detected points, and red "
    "dots where the kinematics put them. The inset enlarges the point that was furthest off."
)
_WIDTH, _INSET, _INSET_PX = 900, 230, 48
_SHEET = 8
_ORANGE, _BLUE, _GREEN, _RED = (255, 140, 0), (0, 150, 255), (0, 200, 60), (255, 30, 30)
_FRAME = (60, 75, 95)


class Overlays:
    def __init__(self, session: Session, body: Body) -> None:
        assert session.target is not None
        self._session, self._chain, self._renderer = session, body.chain, SceneRenderer(body)
        self._print = board_picture(session.target)

    def pair(self, view: int, before: Comparison, after: Comparison) -> list[Array]:
        """Two pictures (RGB), whose insets show the point that was furthest off before."""
        photo = cv2.cvtColor(read_image(self._session.images[view]), cv2.COLOR_GRAY2RGB)
        found = self._session.detections[view].pixels
        expected = [self._expected(view, comparison) for comparison in (before, after)]
        worst = int(np.nan_to_num(np.linalg.norm(expected[0] - found, axis=1)).argmax())
        span = np.nan_to_num(2.5 * np.abs(expected[0][worst] - found[worst]).max())
        side = int(np.clip(span, _INSET_PX, 4 * _INSET_PX))
        pictures = []
        for comparison, pixels in zip((before, after), expected, strict=True):
            canvas = _marked(self._with_model(photo, view, comparison), _WIDTH, found, pixels, 4)
            corner = np.rint(found[worst]) - side // 2
            crop = cv2.getRectSubPix(photo, (side, side), (corner + (side - 1) / 2).tolist())
            inset = _marked(crop, _INSET, found - corner, pixels - corner, 10).image
            cv2.rectangle(inset, (0, 0), (_INSET - 1, _INSET - 1), _FRAME, 4)
            left = 0 if found[:, 0].mean() > photo.shape[1] / 2 else _WIDTH - _INSET
            canvas.image[-_INSET:, left : left + _INSET] = inset[-len(canvas.image) :]
            pictures.append(canvas.image)
        return pictures

    def _expected(self, view: int, comparison: Comparison) -> Array:
        """The predicted pixel of each detected point, however a symmetric target was numbered."""
        measured, predicted = (
            comparison.camera.project(transform(poses[view], comparison.points))
            for poses in (comparison.measured, comparison.predicted)
        )
        found = self._session.detections[view].pixels
        return predicted[np.linalg.norm(found[:, None] - measured, axis=-1).argmin(axis=1)]

    def _with_model(self, photo: Array, view: int, comparison: Comparison) -> Array:
        model, reported = comparison.model, self._session.robot.q
        assert reported is not None
        q, scale = model.true_joints(reported[view]), model.target_scale
        T_base_camera = model.T_base_camera(self._chain.forward(q, "tool0"))
        image, (width, height), T_target_sheet = self._print
        T_base_sheet = T_base_camera @ comparison.predicted[view] @ at_scale(T_target_sheet, scale)
        sheet = printed_sheet(image, (width * scale, height * scale), T_base_sheet, _SHEET)
        frame = self._renderer.render(
            Scene(q, [sheet], floor=None), View(comparison.camera, T_base_camera, 0.02, 20.0)
        )
        assert frame.mask is not None
        arm, drawn = (frame.mask > 0) & (frame.mask < _SHEET), photo.copy()
        drawn[arm] = 0.6 * photo[arm] + 0.4 * np.minimum(frame.color[arm] / 180, 1) * _ORANGE
        thickness = max(round(1.5 * photo.shape[1] / _WIDTH), 1)
        for label in np.unique(frame.mask[frame.mask > 0]):
            region = (frame.mask == label).astype(np.uint8)
            outlines = cv2.findContours(region, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
            color = _BLUE if label == _SHEET else _ORANGE
            cv2.drawContours(drawn, outlines, -1, color, thickness, cv2.LINE_AA)
        return drawn


def _marked(image: Array, width: int, found: Array, expected: Array, radius: int) -> Canvas:
    canvas = Canvas(image, width)
    for ring in (radius, radius + 1):
        canvas.dots(found, _GREEN, ring, filled=False)
    canvas.dots(expected, _RED, radius // 2)
    return canvas
