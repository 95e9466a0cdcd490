import numpy as np
import pytest

from parol6_core.arm.trajectory import Waypoint
from parol6_core.errors import Refusal
from parol6_sim.dynamics import Dynamics


def run(dynamics, seconds):
    path = []
    for _ in range(round(seconds * 240)):
        dynamics.step()
        path.append(dynamics.state()[0])
    return np.array(path)


def test_the_arm_holds_against_gravity_and_follows_a_cubic(body):
    dynamics = Dynamics(body)
    assert np.abs(run(dynamics, 0.5)).max() < 1e-4
    dynamics.follow(["L5", "L2"], [Waypoint(2.0, [1.0, 0.5], [0, 0])])
    t = np.minimum(np.arange(1, 601) / 480, 1)[:, None]
    expected = (3 * t**2 - 2 * t**3) * [0, 0.5, 0, 0, 1, 0]
    assert np.degrees(np.abs(run(dynamics, 2.5) - expected)).max() < 0.05


def test_no_joint_exceeds_its_top_speed_and_an_empty_trajectory_stops(builtin):
    dynamics = Dynamics(builtin)
    dynamics.follow(["L1"], [Waypoint(0.0, [2.0])])
    assert np.diff(run(dynamics, 0.25)[:, 0]).max() * 240 == pytest.approx(
        np.radians(131.8), rel=0.01
    )
    dynamics.follow([], [])
    assert run(dynamics, 0.5)[-1, 0] == pytest.approx(0.575, abs=0.01)


def test_the_floor_stops_the_arm(builtin):
    dynamics = Dynamics(builtin)
    dynamics.follow(["L2", "L3"], [Waypoint(2.0, [1.5, 0.2])])
    assert builtin.chain.forward([0, 1.5, 0.2, 0, 0, 0])[2, 3] < -0.04
    assert builtin.chain.forward(run(dynamics, 3))[:, 2, 3].min() > 0.01


@pytest.mark.parametrize(
    ("names", "points", "words"),
    [
        (["l1"], [Waypoint(1, [0])], "unknown"),
        (["L1"], [Waypoint(1, [90])], "outside the joint limits"),
        (["L1"], [Waypoint(1, [np.nan])], "outside the joint limits"),
        (["L1", "L2"], [Waypoint(1, [0])], "one position for each"),
        (["L1"], [Waypoint(0, [0]), Waypoint(0, [1])], "must rise"),
    ],
)
def test_a_bad_trajectory_is_refused_and_moves_nothing(builtin, names, points, words):
    dynamics = Dynamics(builtin)
    with pytest.raises(Refusal, match=words):
        dynamics.follow(names, points)
    assert np.abs(run(dynamics, 0.2)).max() < 1e-4
