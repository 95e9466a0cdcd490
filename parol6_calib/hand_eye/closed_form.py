"""A start for X B = M Y that needs no guess, is sound at 180°, and survives bad views.

X is the camera and Y the target, each in what carries it. B is the target in the camera. M takes
Y's carrier to X's: the flange pose for a fixed camera, and its inverse for a wrist camera.
"""

from dataclasses import dataclass

import numpy as np

from parol6_core.poses import Array, difference, inverse, pose, to_xyz_quat

_SUBSETS, _SUBSET_SIZE = 60, 5
_MOST_COMPARED = 60


@dataclass(frozen=True, eq=False)
class Start:
    X: Array
    Y: Array
    scale: float
    shows_scale: bool
    """Whether the motion says anything of the scale. An orbit around the target does not."""
    misses: Array
    """Each view's error as an angle: its turn, plus its shift as seen from the camera."""

    @property
    def score(self) -> float:
        return float(np.median(self.misses))

    def predict(self, M: Array) -> Array:
        return inverse(self.X) @ M @ self.Y


def closed_form(M: Array, B: Array) -> Start:
    """The best, by its median miss, of the fits to all views and to seeded subsets."""
    count = len(M)
    ranks = np.random.default_rng(0).random((_SUBSETS, count)).argsort(axis=1).argsort(axis=1)
    best = _best(M, B, np.vstack([np.ones(count), ranks < _SUBSET_SIZE][: 2 if count > 6 else 1]))
    sound = best.misses <= 3 * best.score
    return _best(M, B, sound[None].astype(float), _shows_scale(M[sound], B[sound], best.X))


def _shows_scale(M: Array, B: Array, X: Array) -> bool:
    """Whether the shifts that X and Y cannot take up are the same for the robot and the camera."""
    A = np.concatenate([np.broadcast_to(np.eye(3), (len(M), 3, 3)), -M[:, :3, :3]], -1).reshape(
        -1, 6
    )
    shifts = np.column_stack([M[:, :3, 3].ravel(), (B[:, :3, 3] @ X[:3, :3].T).ravel()])
    robot, camera = (shifts - A @ np.linalg.lstsq(A, shifts, rcond=None)[0]).T
    return bool(
        robot.std() > 1e-4 and (robot @ camera) ** 2 > 0.5 * (robot @ robot) * (camera @ camera)
    )


def _best(M: Array, B: Array, weights: Array, scaled: bool = True) -> Start:
    """One fit for each row of weights (S, V), by Kronecker products, with a free scale or not."""
    R_M, R_B, t_M, t_B = M[:, :3, :3], B[:, :3, :3], M[:, :3, 3], B[:, :3, 3]
    products = np.einsum("vij,vkl->vikjl", R_M, R_B).reshape(-1, 9, 9)
    U, _, Vt = np.linalg.svd(np.tensordot(weights, products, 1))
    R_X, R_Y = _rotations(U[..., 0].reshape(-1, 3, 3)), _rotations(Vt[:, 0].reshape(-1, 3, 3))
    # t_X - R_M t_Y + scale R_X t_B = t_M, with a faint pull towards a scale of one.
    seen = np.einsum("sij,vj->svi", R_X, t_B)
    A = np.zeros((*seen.shape, 7))
    A[..., :3], A[..., 3:6], A[..., 6] = np.eye(3), -R_M, seen
    weighted = (A * weights[..., None, None]).reshape(len(A), -1, 7).swapaxes(1, 2)
    normal = weighted @ A.reshape(len(A), -1, 7) + np.diag(
        [1e-9] * 6 + [(1e-4 if scaled else 1e9) * (t_B**2).mean()]
    )
    x = np.linalg.solve(normal, weighted @ (t_M - seen).reshape(len(A), -1, 1))
    scale = 1 + x[:, 6, 0]
    shifts = np.linalg.norm((A @ x[:, None])[..., 0] - (t_M - seen), axis=-1)
    distance = np.median(np.linalg.norm(t_B, axis=1)) * np.maximum(scale, 1e-9)
    turns = np.linalg.norm(R_X[:, None] @ R_B - R_M @ R_Y[:, None], axis=(-2, -1)) / np.sqrt(2)
    misses = turns + shifts / distance[:, None]
    s = np.sort(misses, axis=1)[:, min((len(M) + 3) // 2, len(M) - 1)].argmin()
    return Start(
        pose(R_X[s], x[s, :3, 0]), pose(R_Y[s], x[s, 3:6, 0]), float(scale[s]), scaled, misses[s]
    )


def _rotations(matrices: Array) -> Array:
    """The nearest rotations, whichever sign the singular vectors came with."""
    U, _, Vt = np.linalg.svd(matrices)
    nearest = U @ Vt
    return nearest * np.sign(np.linalg.det(nearest))[:, None, None]


def settle_turns(M: Array, options: Array) -> Array:
    """For each view, which of its poses (V, S, 4, 4) is right, up to one turn for all.

    Between two views the target turns by the same angle as the flange, whatever X and Y are.
    """
    count, kinds = options.shape[:2]
    others = np.linspace(0, count - 1, min(count, _MOST_COMPARED)).astype(int)
    robot, target = to_xyz_quat(M)[:, 3:], to_xyz_quat(options)[..., 3:]

    def angles(cosines: Array) -> Array:
        return 2 * np.arccos(np.abs(cosines).clip(0, 1))

    wanted = angles(robot @ robot[others].T)[:, None, :, None]
    cost = np.abs(angles(np.einsum("vsq,wtq->vswt", target, target[others])) - wanted).clip(0, 0.5)
    attempts = []
    for anchor in range(0, len(others), max(len(others) // 6, 1)):
        choice = cost[:, :, anchor, 0].argmin(axis=1)
        for _ in range(2 * kinds):
            against = cost[:, :, np.arange(len(others)), choice[others]].sum(axis=2)
            choice = against.argmin(axis=1)
        attempts.append((against.min(axis=1).sum(), choice))
    return min(attempts, key=lambda attempt: attempt[0])[1]


def nearest(options: Array, predicted: Array) -> Array:
    """For each view, which of its poses (V, S, 4, 4) is turned least from the predicted one."""
    return difference(options, predicted[:, None])[1].argmin(axis=1)
