"""Inverse kinematics for position, on any chain: a network's answer, finished by Newton steps."""

import io
import json
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from numpy.typing import ArrayLike

from parol6_core.errors import Refusal
from parol6_core.files import StrPath, read_bytes, write_bytes
from parol6_core.poses import Array
from parol6_core.schema import checked
from parol6_tasks.teleop.chain import Chain, LinkTable
from parol6_tasks.teleop.ik_network import STEPS, Network, train_network

FORMAT = 1
MAX_FILE_BYTES = 10_000_000
TOLERANCE_M = 1e-4
NEWTON_STEPS, RESTARTS = 40, 32
_CONVERGED_M = TOLERANCE_M / 10
_DAMAGE = (LookupError, ValueError, TypeError, AttributeError, EOFError, BadZipFile, zlib.error)


@dataclass(frozen=True, eq=False)
class Solutions:
    q: Array
    """(N, joints), inside the limits. NaN where the target was not reached."""
    miss_m: Array
    """(N,): from the target to the nearest tip that was found."""

    @property
    def reached(self) -> Array:
        return self.miss_m <= TOLERANCE_M


class LearnedIK:
    """Targets are in metres, in the chain's base. Angles are in radians."""

    def __init__(self, network: Network) -> None:
        self._network, self.chain = network, network.chain
        shape = (RESTARTS, self.chain.joints)
        self._restarts = np.random.default_rng(0).uniform(*self.chain.ranges(), shape)

    @classmethod
    def train(
        cls,
        chain: Chain,
        steps: int = STEPS,
        seed: int = 0,
        progress: Callable[[int, int], None] | None = None,
    ) -> "LearnedIK":
        return cls(train_network(chain, steps, seed, progress))

    @classmethod
    def load(cls, path: StrPath) -> "LearnedIK":
        content = io.BytesIO(read_bytes(Path(path), MAX_FILE_BYTES))
        try:
            with np.load(content, allow_pickle=False) as arrays:
                if arrays["format"] > FORMAT:
                    raise Refusal(f"{path} has a newer format than {FORMAT}. Update parol6_sim.")
                return cls(_network_from(dict(arrays), path))
        except _DAMAGE as error:
            raise Refusal(
                f"{path} is damaged, or not a trained network. Make one with `parol6 ik train`."
            ) from error

    def save(self, path: StrPath) -> None:
        arrays: dict[str, Array] = {
            "format": np.array(FORMAT),
            "chain": np.array(LinkTable(links=self.chain.links).model_dump_json()),
            "T_input_base": self._network.T_input_base,
            **{f"layer_{index}": layer for index, layer in enumerate(self._network.layers)},
        }
        content = io.BytesIO()
        np.savez(content, **arrays)
        write_bytes(Path(path), content.getvalue())

    def guess(self, targets: ArrayLike) -> Array:
        """The network's own angles (N, joints). Nothing checks that they reach the targets."""
        return self._network.answers(_positions(targets))[:, 0]

    def solve_many(self, targets: ArrayLike) -> Solutions:
        """From the network's best answer. Failing that from its others, then from fixed poses."""
        targets = _positions(targets)
        answers = self._network.answers(targets)
        restarts = np.broadcast_to(self._restarts, (len(targets), *self._restarts.shape))
        q, miss = np.empty_like(answers[:, 0]), np.full(len(targets), np.inf)
        for starts in (answers[:, :1], answers[:, 1:], restarts):
            if len(left := np.flatnonzero(miss > TOLERANCE_M)):
                q[left], found = _newton(self.chain, starts[left], targets[left])
                miss[left] = np.minimum(miss[left], found)
        q[miss > TOLERANCE_M] = np.nan
        return Solutions(q, miss)

    def solve(self, target: ArrayLike) -> Array:
        """Angles (joints,) inside the limits that put the tip within TOLERANCE_M, or a refusal."""
        solutions = self.solve_many(np.asarray(target)[None])
        if not solutions.reached[0]:
            raise Refusal(
                "No pose inside the limits was found for that target: the nearest misses it by "
                f"{1000 * solutions.miss_m[0]:.1f} mm. Choose a target within reach."
            )
        return solutions.q[0]


def _positions(targets: ArrayLike) -> Array:
    positions = np.asarray(targets, float)
    if positions.shape[1:] != (3,) or not (np.abs(positions) < 1e6).all():
        raise Refusal("A target is not a position. Give x, y and z, each finite and under 1000 km.")
    return positions


def _newton(chain: Chain, starts: Array, targets: Array) -> tuple[Array, Array]:
    """For each target, the best that its starts (N, K, joints) lead to, and its miss."""
    q, best, miss = starts, starts[:, 0].copy(), np.full(len(targets), np.inf)
    rows = np.arange(len(targets))
    for _ in range(NEWTON_STEPS):
        tip, jacobian = chain.position_and_jacobian(q)
        error = targets[rows, None] - tip
        distance = np.linalg.norm(error, axis=-1)
        nearest = distance.min(axis=1)
        better = nearest < miss[rows]
        best[rows[better]] = q[better, distance[better].argmin(axis=1)]
        miss[rows[better]] = nearest[better]
        going = nearest > _CONVERGED_M
        if not going.any():
            break
        rows, q = rows[going], _step(chain, q[going], jacobian[going], error[going])
    return best, miss


def _step(chain: Chain, q: Array, jacobian: Array, error: Array) -> Array:
    """Levenberg-Marquardt, without the joints that the error presses against a limit."""
    pull = (error[..., None, :] @ jacobian)[..., 0, :]
    blocked = ((q <= chain.lower) & (pull < 0)) | ((q >= chain.upper) & (pull > 0))
    J = jacobian * ~blocked[..., None, :]
    Jt = np.swapaxes(J, -1, -2)
    # Damping by the squared error keeps a step under half a radian, and vanishes at the target.
    damping = (error**2).sum(axis=-1)[..., None, None] + 1e-9
    step = Jt @ np.linalg.solve(J @ Jt + damping * np.eye(3), error[..., None])
    return np.clip(q + step[..., 0], chain.lower, chain.upper)


def _network_from(arrays: dict[str, Array], source: StrPath) -> Network:
    chain = Chain(checked(LinkTable, json.loads(str(arrays["chain"])), source).links)
    count = sum(name.startswith("layer_") for name in arrays)
    layers = [arrays[f"layer_{index}"] for index in range(count)]
    network = Network(chain, arrays["T_input_base"], layers)
    trial = network.answers(np.zeros((1, 3)))
    if trial.shape[1] < 2 or not np.isfinite(trial).all():
        raise ValueError("the layers do not fit the chain")
    return network
