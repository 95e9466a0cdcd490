"""Find a target in an image, or say which other target is there."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from scipy.spatial import KDTree

from parol6_calib import refine
from parol6_calib.targets import (
    DICTIONARIES,
    Aruco,
    ArucoGrid,
    Charuco,
    Chessboard,
    Circles,
    Marked,
    Target,
    describe,
)
from parol6_core.poses import Array

_SEARCH_SIDE_PX = 1600  # Chessboards are searched for at this size at most, and refined at full.


@dataclass(frozen=True, eq=False)
class Detection:
    """Points (N, 3) on the target, and their pixels (N, 2)."""

    points: Array
    pixels: Array


def detect(image: Array, target: Target) -> Detection | None:
    """The target in a grey image, if enough of it shows to give a pose."""
    if isinstance(target, Charuco):
        found = _charuco(image, target)
    elif isinstance(target, Aruco | ArucoGrid):
        found = _markers(image, target)
    else:
        found = (
            _chessboard(image, target)
            if isinstance(target, Chessboard)
            else _circles(image, target)
        )
    if found is None:
        return None
    good = np.isfinite(found.pixels).all(axis=1)
    points = found.points[good]
    if len(points) < (6 if isinstance(target, Charuco) else 4) or good.mean() < 0.5:
        return None
    # A homography needs two points off any line through the others.
    for axis in (0, 1):
        if np.unique(points[:, axis].round(6), return_counts=True)[1].max() > len(points) - 2:
            return None
    if np.linalg.svd(points - points.mean(axis=0), compute_uv=False)[1] < 1e-6:
        return None
    return Detection(points, found.pixels[good])


def _parameters() -> Any:
    parameters = cv2.aruco.DetectorParameters()
    parameters.minMarkerDistanceRate = 0.05  # Newer versions merge a marker with its square.
    return parameters


def _find_markers(image: Array, target: Marked) -> tuple[list[int], Array]:
    quads, ids, _ = cv2.aruco.ArucoDetector(target.codes, _parameters()).detectMarkers(image)
    return [] if ids is None else ids.ravel().tolist(), np.reshape(quads, (-1, 4, 2))


def _markers(image: Array, target: Aruco | ArucoGrid) -> Detection | None:
    ids, quads = _find_markers(image, target)
    corners = target.marker_corners()
    ours = [n for n, marker in enumerate(ids) if marker in corners and ids.count(marker) == 1]
    if not ours:
        return None
    pixels = refine.marker_corners(image, quads[ours], target.codes.markerSize + 2)
    found = Detection(np.concatenate([corners[ids[n]] for n in ours]), pixels.reshape(-1, 2))
    return found if _is_flat(found.points, quads[ours].reshape(-1, 2)) else None


def _is_flat(points: Array, pixels: Array) -> bool:
    """Whether the points lie as described, but for lens distortion."""
    H = cv2.findHomography(points[:, :2], pixels)[0]
    if H is None:
        return False
    error = np.linalg.norm(cv2.perspectiveTransform(points[None, :, :2], H)[0] - pixels, axis=1)
    return bool(np.median(error) < 0.03 * np.ptp(pixels, axis=0).max())


def _pitch(pixels: Array) -> Array:
    """Each point's distance to its nearest neighbour."""
    return KDTree(pixels).query(pixels, 2)[0][:, 1]


def _charuco(image: Array, target: Charuco) -> Detection | None:
    detector = cv2.aruco.CharucoDetector(target.board, cv2.aruco.CharucoParameters(), _parameters())
    corners, ids, quads, markers = detector.detectBoard(image)
    if ids is None or len(ids) < 4:
        return None
    # With the wrong layout, some versions still return corners.
    layout = target.marker_corners()
    ours = [n for n, marker in enumerate(markers.ravel()) if marker in layout]
    centres = np.array([layout[marker].mean(axis=0) for marker in markers.ravel()[ours]])
    if len(ours) > 4 and not _is_flat(centres, np.reshape(quads, (-1, 4, 2))[ours].mean(axis=1)):
        return None
    pixels = corners.reshape(-1, 2)
    margin = (1 - target.marker_m / target.square_m) / 2
    clearance = np.minimum(_pitch(pixels), 1.5 * np.median(_pitch(pixels))) * margin * 1.4
    return Detection(target.points[ids.ravel()], refine.saddles(image, pixels, clearance))


def _facing_us(pixels: Array, counts: tuple[int, int]) -> Array:
    """A grid's pixels (N, 2), with the rows reversed if they came as in a mirror."""
    grid = pixels.reshape(counts[1], counts[0], 2)
    mirrored = np.linalg.det([grid[0, -1] - grid[0, 0], grid[-1, 0] - grid[0, 0]]) < 0
    return (grid[::-1] if mirrored else grid).reshape(-1, 2).astype(float)


def _chessboard(image: Array, target: Chessboard) -> Detection | None:
    scale = min(1.0, _SEARCH_SIDE_PX / max(image.shape))
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    thorough = cv2.CALIB_CB_EXHAUSTIVE | cv2.CALIB_CB_NORMALIZE_IMAGE
    quick = cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_NORMALIZE_IMAGE | cv2.CALIB_CB_FAST_CHECK
    # Each detector finds boards that the others miss.
    for find, flags in (
        (cv2.findChessboardCornersSB, 0),
        (cv2.findChessboardCorners, quick),
        (cv2.findChessboardCornersSB, thorough),
    ):
        found, corners = find(small, target.inner_corners, flags=flags)
        if found:
            pixels = (_facing_us(corners, target.inner_corners) + 0.5) / scale - 0.5
            pixels = refine.saddles(image, pixels, 0.7 * _pitch(pixels))
            good = np.isfinite(pixels).all(axis=1)
            if good.mean() > 0.8 and _is_flat(target.points[good], pixels[good]):
                return Detection(target.points, pixels)
    return None


def _circles(image: Array, target: Circles) -> Detection | None:
    blobs = cv2.SimpleBlobDetector.Params()
    blobs.minArea, blobs.maxArea = 9, image.size / len(target.points)
    blobs.minDistBetweenBlobs, blobs.minConvexity = 3, 0.85
    finder = cv2.SimpleBlobDetector.create(blobs)
    for shown in (image, 255 - image):  # Dark dots, then light ones.
        for flags in (
            cv2.CALIB_CB_SYMMETRIC_GRID,
            cv2.CALIB_CB_SYMMETRIC_GRID | cv2.CALIB_CB_CLUSTERING,
        ):
            found, centres = cv2.findCirclesGrid(
                shown, target.circles, flags=flags, blobDetector=finder
            )
            if found and _is_flat(target.points, pixels := _facing_us(centres, target.circles)):
                return Detection(
                    target.points,
                    refine.dot_centres(shown, pixels, target.points, target.spacing_m),
                )
    return None


def _lookalikes(image: Array, target: Target) -> Iterator[Target]:
    """The targets that people have in hand when they describe this one."""
    if isinstance(target, Chessboard):
        columns, rows = target.inner_corners
        larger = cv2.CALIB_CB_LARGER | cv2.CALIB_CB_EXHAUSTIVE
        found, _, grid = cv2.findChessboardCornersSBWithMeta(image, (columns, rows), larger)
        if found:
            yield target.model_copy(update={"inner_corners": grid.shape[::-1]})
        if min(columns, rows) > 3:  # Squares were counted, not inner corners.
            yield target.model_copy(update={"inner_corners": (columns - 1, rows - 1)})
    if not isinstance(target, Marked):
        return
    seen = {}
    for name in DICTIONARIES:
        other = target.model_copy(update={"dictionary": name})
        if other.highest_id < len(other.codes.bytesList) and (
            ids := _find_markers(image, other)[0]
        ):
            seen[name] = (-len(ids), name != target.dictionary, len(other.codes.bytesList), ids)
    for name in sorted(seen, key=seen.__getitem__)[:2]:
        changes: list[dict[str, Any]] = [{}]
        if isinstance(target, Charuco):
            shapes = (target.squares, target.squares[::-1])
            layouts = (target.legacy, not target.legacy)
            changes = [{"squares": shape, "legacy": old} for shape in shapes for old in layouts]
        elif isinstance(target, ArucoGrid):
            changes.append({"markers": target.markers[::-1]})
        elif isinstance(target, Aruco):
            changes.append({"id": seen[name][3][0]})
        yield from (target.model_copy(update=change | {"dictionary": name}) for change in changes)


def advice(images: list[Array], target: Target) -> str:
    """What to do about images in which the target was not found."""
    for image in images:
        for other in _lookalikes(image, target):
            if other != target and detect(image, other):
                return f"What is there matches this target instead: {describe(other)}"
    return "Check the target's description, and show all of it, sharp, with a light margin."
