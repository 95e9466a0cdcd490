"""The textbook's Denavit-Hartenberg matrices, sharing no code with the package."""

from math import cos, radians, sin

import numpy as np

# a, d and alpha, as published.
ZORTRAX = [(12.71, 86.62, 90), (157.74, 0, 0), (182.6, 0, 0), (0, 0, 90), (0, 130.13, 0)]
EXOSKELETON = list(
    zip(
        (0, 90, 70, 0, 281.77, 0, 0, 0, 0),
        (28, -28, 0, 25, -59.23, 75, 260, 0, 75),
        (90, 0, 0, -90, 0, -90, -90, 90, 0),
        strict=True,
    )
)


def tip(table, thetas):
    """In metres, from radians."""
    T = np.eye(4)
    for (a, d, alpha), theta in zip(table, thetas, strict=True):
        c, s, ca, sa = cos(theta), sin(theta), cos(radians(alpha)), sin(radians(alpha))
        T = T @ [
            [c, -s * ca, s * sa, a * c],
            [s, c * ca, -c * sa, a * s],
            [0, sa, ca, d],
            [0, 0, 0, 1],
        ]
    return T[:3, 3] / 1000
