"""Lens distortion for the kernels: `Camera.project`, and its inverse at every pixel.

A calibrated polynomial holds only out to some radius, past which it may turn back and fold the
scene onto itself. Pixels beyond that radius have no ray.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from parol6_core.camera import Camera
from parol6_core.kernels import inlined, kernel
from parol6_core.poses import Array
from parol6_sim.render.raster import Lens

MAX_BEND_PX = 0.03
"""How far a straight piece of an edge may lie from its curved image."""

_NODE_PX = 4  # Rays are solved this far apart, and cubics between them hold to 0.001 px.
_ANGLES = np.radians(np.arange(0.25, 85.1, 0.25))
_RADII = np.tan(_ANGLES)
_MIN_SLOPE = 0.15  # Of the image's radius by the ray's angle. At 0 the lens folds.
_NO_TILT = (1.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1.0)


class Distortion(NamedTuple):
    fisheye: bool
    d: tuple[float, ...]
    """OpenCV's first 12 coefficients."""
    tilt: tuple[float, ...]
    """The homography of a tilted sensor, without the two zeros in its last column."""
    reach: float
    """The largest radius of x / z and y / z at which the model holds."""


class Optics(NamedTuple):
    rays: Array
    """(2, H + 1, W + 1) float32: x / z and y / z at each pixel centre, or NaN."""
    distortion: Distortion
    bounds: tuple[float, float, float, float]
    """The least x / z and y / z in the picture, and the greatest."""
    straight_px: float
    """An edge of this length bends by at most MAX_BEND_PX."""
    blind: Array | None
    """(H, W): the pixels without a ray, if there are any."""


@lru_cache(maxsize=8)
def optics_of(camera: Camera) -> Optics:
    distortion = _distortion(camera)
    lens = Lens(float(camera.fx), float(camera.fy), float(camera.cx), float(camera.cy), 0.0)
    nodes = _nodes(camera.height // _NODE_PX + 4, camera.width // _NODE_PX + 4, lens, distortion)
    rays = _between(nodes, camera.height + 1, camera.width + 1)
    bounds, curvature = _survey(nodes)
    # A triangle's middle strays from the plane of its corners by up to length² curvature / 6.
    straight_px = np.sqrt(6 * MAX_BEND_PX / max(curvature, 1e-12))
    # Only the picture was surveyed, so an edge may not reach far beyond it.
    straight_px = max(min(straight_px, max(camera.width, camera.height) / 8), 2.0)
    blind = np.isnan(rays[0, :-1, :-1]) if np.isnan(nodes).any() else None
    return Optics(rays, distortion, bounds, float(straight_px), blind)


def pinholes(camera: Camera) -> tuple[Camera, Camera]:
    """Pinhole cameras that see no more than this one, and no less. It must have no blind pixel."""

    def between(left: float, top: float, right: float, bottom: float) -> Camera:
        fx, fy = camera.width / (right - left), camera.height / (bottom - top)
        return Camera(camera.width, camera.height, fx, fy, -left * fx - 0.5, -top * fy - 0.5)

    x, y = optics_of(camera).rays[:, :-1, :-1].astype(float)
    inner = between(x[:, 0].max(), y[0].max(), x[:, -1].min(), y[-1].min())
    return inner, between(*optics_of(camera).bounds)


def _distortion(camera: Camera) -> Distortion:
    d = [*map(float, camera.d), *[0.0] * (14 - len(camera.d))]
    tilt: tuple[float, ...] = _NO_TILT
    if d[12] or d[13]:
        (sx, sy), (cx, cy) = np.sin(d[12:]).tolist(), np.cos(d[12:]).tolist()
        tilt = (cx, 0.0, -sx * sy, cy, sy, -sx * cy, cx * cy)
    model = Distortion(
        camera.distorts and camera.model == "equidistant", tuple(d[:12]), tilt, np.inf
    )
    if not camera.distorts:
        return model
    # Twice as far as the corners is enough, and keeps clear of the poles of a rational model.
    enough = 2 * np.linalg.norm(camera.corner_rays()[:, :2], axis=1).max()
    return model._replace(reach=_reach(model, _ANGLES, _RADII, float(enough)))


@kernel
def distort(x: Array, y: Array, u: Array, v: Array, lens: Lens, model: Distortion) -> None:
    """Set pixels u and v from x and y, which count the pixels of a pinhole from its axis."""
    per_x, per_y, beyond = 1 / lens.fx, 1 / lens.fy, 0
    if not model.fisheye and model.tilt == _NO_TILT:  # Most lenses, in a loop that vectorises.
        for i in range(len(u)):
            a, b = x[i] * per_x, y[i] * per_y
            beyond += a * a + b * b > model.reach**2
            a, b = _by_polynomial(a, b, model.d)
            u[i], v[i] = a * lens.fx + lens.cx, b * lens.fy + lens.cy
        if beyond == 0:
            return
    for i in range(len(u)):
        a, b = _distorted(x[i] * per_x, y[i] * per_y, model)
        u[i], v[i] = a * lens.fx + lens.cx, b * lens.fy + lens.cy


@inlined
def _distorted(x: float, y: float, model: Distortion) -> tuple[float, float]:
    """Past its reach the model goes on in straight lines, so it never folds."""
    if x * x + y * y <= model.reach**2:
        return _by_formula(x, y, model)
    beyond = np.sqrt(x * x + y * y) / model.reach
    x, y = _by_formula(x / beyond, y / beyond, model)
    return x * beyond, y * beyond


@kernel
def _by_formula(x: float, y: float, model: Distortion) -> tuple[float, float]:
    d, t = model.d, model.tilt
    if model.fisheye:
        r = max(np.sqrt(x * x + y * y), 1e-12)
        angle = np.arctan(r)
        a2 = angle * angle
        radial = angle * (1 + a2 * (d[0] + a2 * (d[1] + a2 * (d[2] + a2 * d[3])))) / r
        return x * radial, y * radial
    u, v = _by_polynomial(x, y, d)
    if t[4] == 0 and t[5] == 0:
        return u, v
    w = 1 / (t[4] * u + t[5] * v + t[6])
    return (t[0] * u + t[1] * v) * w, (t[2] * u + t[3] * v) * w


@inlined
def _by_polynomial(x: float, y: float, d: tuple[float, ...]) -> tuple[float, float]:
    r2 = x * x + y * y
    radial = (1 + r2 * (d[0] + r2 * (d[1] + r2 * d[4]))) / (
        1 + r2 * (d[5] + r2 * (d[6] + r2 * d[7]))
    )
    u = x * radial + 2 * d[2] * x * y + d[3] * (r2 + 2 * x * x) + r2 * (d[8] + r2 * d[9])
    v = y * radial + 2 * d[3] * x * y + d[2] * (r2 + 2 * y * y) + r2 * (d[10] + r2 * d[11])
    return u, v


@kernel
def _reach(model: Distortion, angles: Array, radii: Array, enough: float) -> float:
    """The radius out to which the image keeps growing, along both axes in both directions."""
    last = len(radii) - 1
    for x, y in ((1.0, 0.0), (0.0, 1.0), (-1.0, 0.0), (0.0, -1.0)):
        before = 0.0
        for i in range(last + 1):
            u, v = _by_formula(x * radii[i], y * radii[i], model)
            if not before + _MIN_SLOPE * angles[0] < u * x + v * y < enough:
                last = max(i - 1, 0)
                break
            before = u * x + v * y
    return radii[last]


@kernel
def _nodes(rows: int, columns: int, lens: Lens, model: Distortion) -> Array:
    """The rays (2, rows, columns) of every fourth pixel, from one node outside the picture."""
    nodes = np.empty((2, rows, columns))
    for row in range(rows):
        v = ((row - 1) * _NODE_PX - lens.cy) / lens.fy
        for column in range(columns):
            u = ((column - 1) * _NODE_PX - lens.cx) / lens.fx
            x = y = np.nan
            if row >= 3:  # The rows above foretell this one so well that one step will do.
                x = 3 * (nodes[0, row - 1, column] - nodes[0, row - 2, column])
                y = 3 * (nodes[1, row - 1, column] - nodes[1, row - 2, column])
                x, y = x + nodes[0, row - 3, column], y + nodes[1, row - 3, column]
                x, y = _undistorted(u, v, x, y, model)
            if np.isnan(x):
                x, y = _undistorted(u, v, 0.0, 0.0, model)
            nodes[0, row, column], nodes[1, row, column] = x, y
    return nodes


@inlined
def _undistorted(u: float, v: float, x: float, y: float, model: Distortion) -> tuple[float, float]:
    """Newton's method from (x, y). NaN where the model does not reach."""
    h = 1e-7
    for _ in range(40):
        if np.isnan(x):
            break
        a, b = _distorted(x, y, model)
        (ax, bx), (ay, by) = _distorted(x + h, y, model), _distorted(x, y + h, model)
        ax, bx, ay, by = ax - a, bx - b, ay - a, by - b
        scale = h / (ax * by - ay * bx)
        dx, dy = ((u - a) * by - (v - b) * ay) * scale, ((v - b) * ax - (u - a) * bx) * scale
        step = abs(dx) + abs(dy)
        damping = min(1.0, (0.3 + 0.3 * (abs(x) + abs(y))) / step)
        x, y = x + dx * damping, y + dy * damping
        if step < 1e-4:  # What is left after this step is about its square.
            return (x, y) if x * x + y * y <= model.reach**2 else (np.nan, np.nan)
    return np.nan, np.nan


@kernel
def _between(nodes: Array, height: int, width: int) -> Array:
    """Lagrange's cubics through the nodes, along the rows and then down the columns."""
    weights = np.empty((_NODE_PX, 4))
    for k in range(_NODE_PX):
        t = k / _NODE_PX
        weights[k, 0], weights[k, 1] = -t * (t - 1) * (t - 2) / 6, (t * t - 1) * (t - 2) / 2
        weights[k, 2], weights[k, 3] = -t * (t + 1) * (t - 2) / 2, t * (t * t - 1) / 6
    rays = np.empty((2, height, width), np.float32)
    wide = np.empty((nodes.shape[1], _NODE_PX * (nodes.shape[2] - 3)))
    for axis in range(2):
        for row in range(len(wide)):
            line = nodes[axis, row]
            for i in range(len(line) - 3):
                around = line[i], line[i + 1], line[i + 2], line[i + 3]
                for k in range(_NODE_PX):
                    wide[row, _NODE_PX * i + k] = _weighted(weights, k, around)
        for row in range(height):
            top, k = row // _NODE_PX, row % _NODE_PX
            a, b, c, d, out = (
                wide[top],
                wide[top + 1],
                wide[top + 2],
                wide[top + 3],
                rays[axis, row],
            )
            for i in range(width):
                out[i] = _weighted(weights, k, (a[i], b[i], c[i], d[i]))
    return rays


@inlined
def _weighted(weights: Array, k: int, at: tuple[float, float, float, float]) -> float:
    return (
        weights[k, 0] * at[0]
        + weights[k, 1] * at[1]
        + weights[k, 2] * at[2]
        + weights[k, 3] * at[3]
    )


@kernel
def _survey(nodes: Array) -> tuple[tuple[float, float, float, float], float]:
    """The bounds of the rays, and the largest curvature of the lens's map, in 1 / px."""
    left = top = right = bottom = curvature = 0.0
    xs, ys = nodes[0], nodes[1]
    for row in range(len(xs)):
        for i in range(xs.shape[1]):
            x, y = xs[row, i], ys[row, i]
            if np.isnan(x):
                continue
            left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
            if not (0 < row < len(xs) - 1 and 0 < i < xs.shape[1] - 1):
                continue
            for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
                ax, ay = xs[row + down, i + across] - x, ys[row + down, i + across] - y
                bx, by = x - xs[row - down, i - across], y - ys[row - down, i - across]
                bend, step = (
                    (ax - bx) ** 2 + (ay - by) ** 2,
                    (ax * ax + ay * ay) * (down + across**2),
                )
                if bend > curvature * step:  # False for NaN.
                    curvature = bend / step
    return (left, top, right, bottom), np.sqrt(curvature) / _NODE_PX
