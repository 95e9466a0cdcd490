"""Divide a dataset's samples into train, val and test.

A sample's split depends only on itself and on earlier samples, so a longer dataset moves none.
"""

import math
import re
from collections.abc import Sequence

import numpy as np

from parol6_capture import layout
from parol6_capture.reader import Dataset
from parol6_core.errors import Refusal
from parol6_core.poses import Array

SPLITS = ("train", "val", "test")
DEFAULT_SHARES = "80,10,10"
BETWEEN_SPLITS = -1
"""In place of a split, for a captured sample that is a near copy of one in another split."""
TAKE_S = 10.0
NEAR_COPY_RAD = math.radians(10)

Shares = str | Sequence[float]


def parse_shares(shares: Shares) -> Array:
    """The fractions of SPLITS, from one to three numbers that add up to 100 or to 1."""
    parts = (
        re.split(r"[,/:\s]+", shares.replace("%", "").strip())
        if isinstance(shares, str)
        else shares
    )
    try:
        values = np.array([float(part) for part in parts])
    except ValueError:
        values = np.empty(0)
    if (
        len(values) > len(SPLITS)
        or (values < 0).any()
        or not np.isclose(values.sum(), (1, 100)).any()
    ):
        raise Refusal(
            f"The split {shares!r} is not the shares of train, val and test. Give up to three "
            f"numbers that add up to 100, such as {DEFAULT_SHARES}."
        )
    return np.pad(values / values.sum(), (0, len(SPLITS) - len(values)))


def assign_splits(dataset: Dataset, shares: Shares = DEFAULT_SHARES) -> Array:
    """For each row, its index in SPLITS, or BETWEEN_SPLITS."""
    ids = dataset.ids
    unfit = np.ones(len(ids), bool)
    unfit[np.unique(ids, return_index=True)[1]] = False
    unfit |= (ids < 0) | (ids >= 2**32) | (ids != np.floor(ids))
    if unfit.any():
        raise Refusal(
            f"{dataset.folder / layout.TABLE}: the id is repeated, or is not a whole number from "
            f"0, in {dataset.some(unfit)}. Correct or remove those rows."
        )
    ends = np.cumsum(parse_shares(shares))
    own = np.searchsorted(ends / ends[-1], _scattered(ids), side="right").astype(np.int8)
    if dataset.shots is None:
        return own
    return _by_takes(own, dataset.q, dataset.shots[0][:, layout.SHOT_COLUMNS.index("time_s")])


def _scattered(ids: Array) -> Array:
    """A number from 0 to under 1 for each id, by SplitMix64."""
    x = (ids.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        x = (x ^ (x >> np.uint64(shift))) * np.uint64(factor)
    return (x >> np.uint64(11)) / 2.0**53


def _by_takes(own: Array, q: Array, time_s: Array) -> Array:
    """Neighbours in a video are near copies, so a whole take has its first sample's split.

    A take ends where the pose jumps, as between stills, or after TAKE_S if the arm has moved.
    """

    def apart(a: int, b: int) -> bool:
        return bool(np.abs(q[a] - q[b]).max() > NEAR_COPY_RAD)

    splits, first, kept = own.copy(), 0, 0
    for row in range(1, len(own)):
        if apart(row, row - 1) or (
            abs(time_s[row] - time_s[first]) >= TAKE_S and apart(row, first)
        ):
            first = row
        if own[first] == splits[kept] or apart(row, kept):
            splits[row], kept = own[first], row
        else:
            splits[row] = BETWEEN_SPLITS
    return splits
