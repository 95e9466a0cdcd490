"""Depth images of prisms on a table, by ray casting in NumPy alone.

The table's frame has its origin on the camera's axis, x to the right, y down the picture, and z
into the table. A shape is a function from (x, y) in metres to whether that place is inside it.
"""

import numpy as np

DISTANCE = 0.5


def box(length, width, at=(0, 0), degrees=0):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))

    def inside(x, y):
        x, y = x - at[0], y - at[1]
        return (abs(x * cos + y * sin) <= length / 2) & (abs(y * cos - x * sin) <= width / 2)

    return inside


def disc(diameter, at):
    return lambda x, y: np.hypot(x - at[0], y - at[1]) <= diameter / 2


def banana(radius=0.06, width=0.026):
    """An arc of 120°, whose middle is at the origin and runs along x."""
    return lambda x, y: (
        (abs(np.hypot(x, y - radius) - radius) <= width / 2)
        & (abs(np.arctan2(x, radius - y)) <= np.pi / 3)
    )


def angle(width=0.02):
    """An L, with a leg of 0.12 m along the x axis."""
    return lambda x, y: box(0.12, width)(x, y) | box(width, 0.06, (0.06 - width / 2, 0.03))(x, y)


def rotation(tilt):
    """R_camera_table"""
    cos, sin = np.cos(np.radians(tilt)), np.sin(np.radians(tilt))
    return np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])


def lens(size):
    """Width, height, fx, fy, cx, cy."""
    return (*size, size[0] * 600 / 640, size[0] * 600 / 640, size[0] / 2, size[1] / 2)


def depth_image(shapes, size=(640, 480), height=0.03, tilt=0, noise=0.0, table=None, wall=None):
    """In millimetres. Beyond the shape `table` lies a floor, and a wall stands at y = `wall`."""
    _, _, f, _, cx, cy = lens(size)
    u, v = np.meshgrid(np.arange(size[0]), np.arange(size[1]))
    rays = np.stack([(u - cx) / f, (v - cy) / f, np.ones(u.shape)], axis=-1) @ rotation(tilt)
    eye = np.array([0, 0, -DISTANCE]) @ rotation(tilt)
    slopes = (rays[..., :2] / rays[..., 2:]).astype(np.float32).transpose(2, 0, 1).copy()

    def place(level, where=np.s_[:]):
        return [eye[n] + slopes[n][where] * (-level - eye[2]) for n in (0, 1)]

    levels = np.zeros(u.shape) if table is None else np.where(table(*place(0)), 0, -0.7)
    for shape in shapes:
        near = np.nonzero(np.any([shape(*place(h)) for h in np.linspace(0, height, 4)], axis=0))
        for level in np.linspace(0, height, 31):
            inside = shape(*place(level, near))
            levels[near[0][inside], near[1][inside]] = level
    z = (-levels - eye[2]) / rays[..., 2]
    if wall is not None:
        with np.errstate(divide="ignore"):
            to_wall = (wall - eye[1]) / rays[..., 1]
        z = np.where((to_wall > 0) & (to_wall < z), to_wall, z)
    rng = np.random.default_rng(0)
    z = (z + rng.normal(0, noise, z.shape)) * (rng.random(z.shape) >= 10 * noise)
    return np.rint(1000 * z).astype(np.uint16)
