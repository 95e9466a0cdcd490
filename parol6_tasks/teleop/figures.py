"""What the assistance knows and does, as figures for RViz and the page."""

import numpy as np

from parol6_core.rviz import Figure
from parol6_tasks.pick.figures import BASE
from parol6_tasks.teleop.pilot import State

_TEAL, _ORANGE = (0.0, 0.6, 0.55), (1.0, 0.5, 0.0)
_ANGLES = np.linspace(0, 2 * np.pi, 49).repeat(2)[1:-1]
_RING = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES), np.zeros(len(_ANGLES))])


def figures(state: State, table_z: float) -> list[Figure]:
    """Always the same four, though some may have no points."""
    targets = np.reshape([] if state.target is None else state.target, (-1, 3))
    feet, centres = (
        places * (1, 1, 0) + (0, 0, table_z + 0.001) for places in (targets, state.objects)
    )
    rings = (centres[:, None] + state.radius * _RING).reshape(-1, 3)
    return [
        Figure("objects", BASE, state.objects, _TEAL),
        Figure("radius", BASE, rings, _TEAL, lines=True),
        Figure("target", BASE, targets, _ORANGE),
        Figure("plumb", BASE, np.concatenate([targets, feet]), _ORANGE, lines=True),
    ]
