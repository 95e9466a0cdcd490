"""A small network from a position to joint angles, and its training through the kinematics."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from parol6_core.poses import Array, inverse, transform
from parol6_tasks.teleop.chain import Chain

HIDDEN = (64, 64, 64)
HEADS = 4
"""Answers for each position. One smooth function cannot jump from one branch to another."""
FEATURES = 5
SAMPLES, GRID, STEPS, BATCH, LEARNING_RATE = 500_000, 40, 20_000, 128, 0.01
_CHUNK = 10_000


@dataclass(frozen=True, eq=False)
class Network:
    chain: Chain
    T_input_base: Array
    """To the first joint's frame, centred on the workspace's height and scaled by its size."""
    layers: list[Array]
    """Each (inputs + 1, outputs), with the biases in the last row."""

    def features(self, targets: Array) -> Array:
        """Cartesian and cylindrical coordinates: the first joint's angle is nearly the azimuth."""
        x, y, z = transform(self.T_input_base, targets).T
        return np.stack([x, y, z, 2 * np.hypot(x, y) - 2, np.arctan2(y, x)], axis=-1)

    def activations(self, features: Array) -> list[Array]:
        values = [features]
        for layer in self.layers[:-1]:
            values.append(np.tanh(values[-1] @ layer[:-1] + layer[-1]))
        return [*values, values[-1] @ self.layers[-1][:-1] + self.layers[-1][-1]]

    def ranked(self, outputs: Array, targets: Array) -> tuple[Array, Array]:
        """The heads' angles (N, heads, joints) inside the limits, and their order by distance."""
        q = np.clip(outputs.reshape(len(targets), -1, self.chain.joints), *self.chain.ranges())
        distance = np.linalg.norm(self.chain.position(q) - targets[:, None], axis=-1)
        return q, np.argsort(distance, axis=1)

    def answers(self, targets: Array) -> Array:
        """Angles (N, heads, joints) for positions (N, 3), the nearest first."""
        q, order = self.ranked(self.activations(self.features(targets))[-1], targets)
        return np.take_along_axis(q, order[..., None], axis=1)


def thinned_positions(chain: Chain, samples: int, rng: np.random.Generator) -> Array:
    """The tips of random poses, one for each cell of a grid, so that all regions weigh alike."""
    q = rng.uniform(*chain.ranges(), (samples, chain.joints))
    tips = np.concatenate(
        [chain.position(q[i : i + _CHUNK]).copy() for i in range(0, samples, _CHUNK)]
    )
    cells = ((tips - tips.min(axis=0)) / (np.ptp(tips, axis=0) + 1e-9) * GRID).astype(int)
    return tips[np.unique(cells @ [GRID**2, GRID, 1], return_index=True)[1]]


def train_network(
    chain: Chain, steps: int, seed: int, progress: Callable[[int, int], None] | None = None
) -> Network:
    """By Adam, on the distance from the tip to the target.

    No joint angles serve as labels, so the many poses that reach one position are never averaged.
    """
    rng = np.random.default_rng(seed)
    targets = thinned_positions(chain, SAMPLES, rng)
    network = Network(chain, _input_frame(chain, targets), _random_layers(chain, rng))
    features = network.features(targets).astype(np.float32)
    moments = [(np.zeros_like(layer), np.zeros_like(layer)) for layer in network.layers]
    for step in range(1, steps + 1):
        batch = rng.integers(len(targets), size=BATCH)
        gradients = _gradients(network, features[batch], targets[batch])
        rate = LEARNING_RATE * min(step / 200, 1 - step / (steps + 1))
        for layer, gradient, (mean, square) in zip(network.layers, gradients, moments, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            layer -= rate * mean / (np.sqrt(square) + 1e-8)
        if progress:
            progress(step, steps)
    return network


def _input_frame(chain: Chain, targets: Array) -> Array:
    """Its x axis points at the middle of the workspace, so the azimuth wraps behind the arm."""
    T_joint_base = inverse(chain.first_joint())
    x, y, z = transform(T_joint_base, targets).mean(axis=0)
    c, s = np.cos(np.arctan2(y, x)), np.sin(np.arctan2(y, x))
    T = np.array([[c, s, 0, 0], [-s, c, 0, 0], [0, 0, 1, -z], [0, 0, 0, 1]]) @ T_joint_base
    T[:3] *= 2 / max(np.linalg.norm(transform(T, targets), axis=1).max(), 1e-6)
    return T


def _random_layers(chain: Chain, rng: np.random.Generator) -> list[Array]:
    sizes = (FEATURES, *HIDDEN, HEADS * chain.joints)
    layers = [rng.normal(0, (n + 1) ** -0.5, (n + 1, m)) for n, m in pairwise(sizes)]
    lower, upper = chain.ranges()
    # The heads start spread over each joint's range, and so settle on different branches.
    places = rng.permuted(np.tile(np.arange(HEADS) + 0.5, (chain.joints, 1)), axis=1).T / HEADS
    layers[-1] *= 0.1
    layers[-1][-1] = (lower + places * (upper - lower)).ravel()
    return [layer.astype(np.float32) for layer in layers]


def _gradients(network: Network, features: Array, targets: Array) -> list[Array]:
    """For each target, only the nearest head learns."""
    *inputs, outputs = network.activations(features)
    q, order = network.ranked(outputs, targets)
    best = np.arange(len(targets)), order[:, 0]
    tip, jacobian = network.chain.position_and_jacobian(q[best])
    scale = np.linalg.norm(network.T_input_base[0, :3])
    error = scale * (tip - targets)
    direction = error / (np.linalg.norm(error, axis=1, keepdims=True) + 0.04)
    slope = scale * (direction[:, None] @ jacobian)[:, 0]
    beyond = outputs.reshape(q.shape)[best] - q[best]
    by_output = np.zeros(q.shape, np.float32)
    # Past a limit the tip no longer follows the output, so only a pull back inside counts.
    by_output[best] = np.where(slope * beyond < 0, 0, slope) + 0.1 * beyond
    delta, gradients = by_output.reshape(outputs.shape), []
    for layer, values in zip(network.layers[::-1], inputs[::-1], strict=True):
        gradients.append(np.vstack([values.T @ delta, delta.sum(axis=0)]))
        delta = (delta @ layer[:-1].T) * (1 - values**2)
    return gradients[::-1]
