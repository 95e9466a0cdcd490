"""The robust fit: the parameters, the size of each source of noise, and which views are bad."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from parol6_calib.freeing import Group, System
from parol6_calib.hand_eye.closed_form import nearest
from parol6_calib.hand_eye.model import Estimate, Linearised, Model
from parol6_core.poses import Array, difference, nudged

# For each of model.NOISES. The first multiplies what the pixels' own scatter implies.
_LEAST_VARIANCE = np.array([1.0, 1e-6**2, 1e-6**2, 1e-6**2, 1e-6**2])
_USUAL_VARIANCE = np.array([1.0, np.radians(0.01) ** 2, 1e-6**2, 1e-6**2, 1e-6**2])
_TAIL = 4.0  # Student's degrees of freedom, while the bad views are still unknown.
_OUTLIER = 45.0  # A chi-square of six degrees, with room for real robots' heavier tails.
_MEDIAN_SURPRISE = 5.35
_MAX_STEPS = 60


@dataclass(frozen=True, eq=False)
class Fit:
    estimates: list[Estimate]
    variances: Array
    inliers: Array
    system: System | None = None
    surprise: Array | None = None
    """Each view's squared miss when predicted from the others, in units of its noise."""


def robust_fit(model: Model) -> tuple[Fit, list[Group]]:
    """Find the bad views with everything free, then fix what has no cause to be free."""
    fit = _converge(model, _first(model), model.groups, robust=True)
    fit = _converge(model, _unflipped(model, fit), model.groups, robust=True)
    for _ in range(5):
        assert fit.surprise is not None
        usual = max(float(np.median(fit.surprise)) / _MEDIAN_SURPRISE, 1.0)
        before, inliers = fit.inliers, fit.surprise < _OUTLIER * usual
        fit = _converge(model, replace(fit, inliers=inliers), model.groups, robust=False)
        assert fit.surprise is not None
        if (inliers == before).all() and (inliers == (fit.surprise < _OUTLIER * usual)).all():
            break
    assert fit.system is not None
    free = fit.system.choose(model.groups)
    return _converge(model, fit, free, robust=False), free


def cautious_fit(model: Model, groups: Sequence[Group]) -> Fit:
    """For views too few to show how noisy the robot is: it has at least its stated play."""
    first = _first(model)
    first = replace(first, inliers=np.ones_like(first.inliers))
    fit = _converge(model, first, groups, robust=True, least=_USUAL_VARIANCE)
    return _converge(model, _unflipped(model, fit), groups, robust=True, least=_USUAL_VARIANCE)


def view_information(terms: Linearised, variances: Array) -> tuple[Array, Array]:
    """Each view's share of the normal matrix (V, P, P), and its pull (V, P)."""
    J = terms.jacobian
    weighed = J.swapaxes(1, 2) @ np.linalg.inv(np.tensordot(terms.noises, variances, (1, 0)))
    pull = (weighed @ terms.miss[..., None])[..., 0]
    return weighed @ J + terms.lens_information / variances[0], pull + terms.lens_pull / variances[
        0
    ]


def _first(model: Model) -> Fit:
    misses = np.concatenate([b.start.misses / max(b.start.score, 1e-9) for b in model.begun])
    rough = max(max(b.start.score for b in model.begun), 1e-5) ** 2
    variances = np.array([1.0, rough / 10, rough / 100, rough / 10, rough / 10])
    return Fit(model.first_estimates(), variances, misses < 6)


def _unflipped(model: Model, fit: Fit) -> Fit:
    """Give each view the planar pose that the fitted robot agrees with."""
    estimates = []
    for index, (begun, estimate) in enumerate(zip(model.begun, fit.estimates, strict=True)):
        choice = nearest(begun.options, model.predict(index, estimate))
        chosen = begun.options[np.arange(len(choice)), choice]
        flips = (
            difference(chosen, estimate.measured)[1]
            > difference(*begun.options.swapaxes(0, 1))[1] / 2
        )
        flips &= (begun.options[:, 0] != begun.options[:, 1]).any(axis=(1, 2))
        estimates.append(
            replace(estimate, measured=np.where(flips[:, None, None], chosen, estimate.measured))
        )
    return replace(fit, estimates=estimates)


def _converge(
    model: Model, fit: Fit, free: Sequence[Group], robust: bool, least: Array = _LEAST_VARIANCE
) -> Fit:
    estimates, variances, weights = fit.estimates, fit.variances, fit.inliers.astype(float)
    for _ in range(_MAX_STEPS):
        estimates, parts, follows = map(
            list, zip(*map(model.linearise, range(len(estimates)), estimates), strict=True)
        )
        terms = Linearised(
            *(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(Linearised))
        )
        noise = np.tensordot(terms.noises, variances, (1, 0))
        precision, J = np.linalg.inv(noise), terms.jacobian
        information, pull = view_information(terms, variances)
        system = System(
            weights[:, None, None] * information,
            weights[:, None] * pull,
            model.departure(estimates),
        )
        step, covariance = system.solve(free)
        miss: Array = terms.miss - J @ step
        explained = J @ covariance @ J.swapaxes(1, 2)
        surprise = _surprise(miss, noise, explained, weights)
        updated = _variances(terms.noises, variances, precision, miss, explained, weights)
        updated = np.maximum(updated, least)
        settled = (step**2 <= 1e-3 * np.diag(covariance) + 1e-18).all()
        if (
            settled
            and np.abs(np.tensordot(terms.noises, updated - variances, (1, 0)) * precision)
            .sum(axis=(1, 2))
            .mean()
            < 0.02
        ):
            break
        variances = updated
        if robust:
            weights = np.minimum(1, (_TAIL + 6) / (_TAIL + surprise)) * (
                surprise < 100 * np.median(surprise) + _OUTLIER
            )
        for columns, estimate in zip(model.columns, estimates, strict=True):
            if estimate.camera:  # Far from the answer, a lens is not linear over a long step.
                step *= min(
                    1.0, 0.1 * estimate.camera.fx / max(np.abs(step[columns.lens[:4]]).max(), 1e-9)
                )
        estimates = [
            model.stepped(index, replace(e, measured=nudged(e.measured, follow @ step)), step)
            for index, (e, follow) in enumerate(zip(estimates, follows, strict=True))
        ]
    return Fit(estimates, variances, fit.inliers, system, surprise)


def _surprise(miss: Array, noise: Array, explained: Array, weights: Array) -> Array:
    """The chi-square of each view against the fit without it, whatever its weight in this one."""
    taken = weights[:, None, None] * explained @ np.linalg.inv(noise)
    undo = np.linalg.inv(np.eye(6) * (1 + 1e-9) - taken)
    left_out = undo @ miss[..., None]
    return np.abs((left_out * np.linalg.solve(noise + undo @ explained, left_out)).sum(axis=(1, 2)))


def _variances(
    noises: Array, variances: Array, precision: Array, miss: Array, explained: Array, weights: Array
) -> Array:
    """A step of restricted maximum likelihood: scale each source by what it shows over its due."""
    whitened = (precision @ miss[..., None])[..., 0]
    shown = np.einsum("v,vi,vkij,vj->k", weights, whitened, noises, whitened)
    left = precision - weights[:, None, None] * precision @ explained @ precision
    due = np.einsum("v,vij,vkij->k", weights, left, noises)
    ratio = np.where(due > 0, shown / np.maximum(due, 1e-300), 1.0)
    return variances * ratio.clip(0.01, 100)
