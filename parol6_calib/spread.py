"""Whether a set of orientations turns about enough axes. Hand-eye and TCP both need two."""

import numpy as np

from parol6_core.poses import Array

MIN_SWING = np.radians(1.5)


def rotation_spread(rotations: Array) -> tuple[Array, Array]:
    """How far (RMS, rad) each of three flange directions swings, least first; and those (rows)."""
    mean = rotations.mean(axis=0)
    squares, directions = np.linalg.eigh(np.eye(3) - mean.T @ mean)
    return np.sqrt(squares.clip(0)), directions.T


def weakest_without_one(rotations: Array) -> tuple[int, float]:
    """The pose whose absence leaves the least swing, and that swing (rad)."""
    means = (rotations.sum(axis=0) - rotations) / (len(rotations) - 1)
    squares = np.linalg.eigvalsh(np.eye(3) - means.swapaxes(1, 2) @ means)[:, 0]
    return int(squares.argmin()), float(np.sqrt(max(squares.min(), 0.0)))


def missing_rotation(rotations: Array) -> str:
    """The direction that the poses determine least, and the pose to add, in words."""
    swing, directions = rotation_spread(rotations)
    if swing[-1] < np.radians(2):
        return (
            "The flange hardly turns, so every direction is free. Add poses turned 30° or more "
            "about the flange's x axis, and about its y axis."
        )
    free = directions[0] * np.sign(directions[0][np.abs(directions[0]).argmax()])
    name = "(" + ", ".join(f"{value:.2f}" for value in free.round(2) + 0.0) + ")"
    if free.max() > 0.97:
        name = f"{'xyz'[free.argmax()]} {name}"
    return (
        f"The free direction is {name} in tool0, which swings only {np.degrees(swing[0]):.1f}°. "
        "Add poses turned 30° or more each way about the flange's "
        f"{'xyz'[np.abs(free).argmin()]} axis."
    )
