"""What the views so far say about the cell, and what one more would add.

The model is the solver's, with every parameter free. So a pose is worth as much as it narrows
the answer when the lens, the board's scale and the joint zeros are all in doubt.
"""

from dataclasses import dataclass, replace

import numpy as np

from parol6_calib.detection import Detection
from parol6_calib.hand_eye.fit import cautious_fit, view_information
from parol6_calib.hand_eye.model import OFFSETS, SCALE, Estimate, Model, at_scale
from parol6_calib.hand_eye.start import begin
from parol6_calib.intrinsics import centred_lens
from parol6_calib.pose_table import Robot
from parol6_calib.session import Session
from parol6_calib.targets import key_points
from parol6_calib.views import NOISE_FLOOR_PX
from parol6_core.camera import Camera
from parol6_core.poses import Array, transform

_REACH_M = 0.3  # An error of angle counts by what it does this far away.


@dataclass(frozen=True, eq=False)
class Prospects:
    """For each pose that might be visited."""

    q: Array
    targets: Array
    """T_camera_target, expected."""
    jacobians: Array
    """(N, 6, P): of that pose, by the parameters."""
    information: Array
    """(N, P, P)"""


@dataclass(frozen=True, eq=False)
class Belief:
    model: Model
    estimate: Estimate
    variances: Array
    noise_px: float
    covariance: Array

    @classmethod
    def of(cls, session: Session) -> "Belief":
        nominal = session.camera or centred_lens(session.size, 0.8 * max(session.size))
        begun = begin(replace(session, camera=nominal))
        model = Model([replace(begun, session=replace(begun.session, camera=session.camera))])
        # A few near views leave much undetermined, so the priors are what cells really have.
        priors: dict[str, Array | float] = {SCALE: 0.05, OFFSETS: np.radians([2, 2, 2, 8])}
        groups = [replace(g, wide=priors.get(g.name, g.wide)) for g in model.groups]
        fit = cautious_fit(model, groups)
        assert fit.system is not None
        noise = float(np.median(model.linearise(0, fit.estimates[0])[1].noise_px))
        return cls(model, fit.estimates[0], fit.variances, noise, fit.system.solve(groups)[1])

    @property
    def session(self) -> Session:
        return self.model.begun[0].session

    @property
    def camera(self) -> Camera:
        assert self.estimate.camera is not None
        return self.estimate.camera

    @property
    def points(self) -> Array:
        """The target's, at their true size."""
        assert self.session.target is not None
        return key_points(self.session.target) * self.estimate.scale

    @property
    def sigma_m(self) -> float:
        """Of the camera's position, as a distance."""
        return float(np.sqrt(np.diag(self.covariance)[self.model.columns[0].X[:3]].sum()))

    @property
    def offset_sigmas(self) -> Array:
        return np.pad(np.sqrt(np.diag(self.covariance)[self.model.offsets]), 1)

    def doubt(self, covariance: Array) -> Array:
        """How far (m), by a covariance (..., P, P), the arm would miss what the camera locates."""
        X, weights = self.model.columns[0].X, np.zeros(self.model.size)
        weights[X[:3]], weights[X[3:]], weights[self.model.offsets] = (
            1,
            _REACH_M**2,
            _REACH_M**2 / 2,
        )
        return np.sqrt(np.diagonal(covariance, axis1=-2, axis2=-1) @ weights)

    def after(self, information: Array) -> Array:
        """The covariance once views with that information (..., P, P) are added."""
        # In this form nothing is inverted whose parameters have very different units.
        unit = np.eye(self.model.size)
        return np.linalg.solve(
            unit + self.covariance @ information, self.covariance + 0 * information
        )

    def prospects(self, q: Array, targets: Array) -> Prospects:
        """Linearise the model on the views that joints `q` are expected to give."""
        points = self.points / self.estimate.scale
        stated = at_scale(targets, 1 / self.estimate.scale)
        pixels = self.camera.project(transform(stated[:, None], points))
        assert self.session.robot.chain is not None
        imagined = replace(
            self.session,
            robot=Robot.of_joints(q, self.session.robot.chain),
            rows=np.arange(len(q)),
            detections=[Detection(points, view) for view in pixels],
        )
        model = Model([replace(self.model.begun[0], session=imagined)])
        terms = model.linearise(0, replace(self.estimate, measured=stated))[1]
        variances = self.variances.copy()
        variances[0] *= (self.noise_px / NOISE_FLOOR_PX) ** 2  # Imagined pixels have the floor.
        return Prospects(q, targets, terms.jacobian, view_information(terms, variances)[0])
