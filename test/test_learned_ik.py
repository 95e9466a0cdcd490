import numpy as np
import pytest
from commands import assert_refused, parol6
from dh_reference import ZORTRAX, tip

from parol6_core.errors import Refusal
from parol6_core.files import packaged
from parol6_tasks.teleop.chain import Chain, Link
from parol6_tasks.teleop.learned_ik import LearnedIK

LOWER, UPPER = np.radians([[-170, 0, -135, 0, -180], [170, 135, 0, 180, 180]])
ODD = [(40, 100, 90), (0, 150, -70), (200, 10, 30), (150, 0, 0)]
ODD_CHAIN = Chain(
    [
        Link(a_mm=a, d_mm=d, alpha_deg=alpha, theta_deg=30, fixed=index == 0)
        for index, (a, d, alpha) in enumerate(ODD)
    ]
)


def tips(poses):
    return np.array([tip(ZORTRAX, q) for q in poses])


def odd_tips(poses):
    return np.array([tip(ODD, np.array([0, *q]) + np.radians(30)) for q in poses])


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    path = tmp_path_factory.mktemp("ik") / "zortrax.npz"
    result = parol6("ik", "train", packaged("config/zortrax.yaml"), "--out", path, "--steps", 3000)
    assert "100.00% are within 0.1 mm" in result.stdout, result.stderr
    return path


@pytest.fixture(scope="module")
def targets():
    return tips(np.random.default_rng(7).uniform(LOWER, UPPER, (1000, 5)))


def test_a_chain_agrees_with_the_textbook_and_with_finite_differences():
    q = np.random.default_rng(0).uniform(-3, 3, (10, 3))
    position, jacobian = ODD_CHAIN.position_and_jacobian(q)
    assert position == pytest.approx(odd_tips(q))
    slopes = [(odd_tips(q + step) - odd_tips(q - step)) / 2e-6 for step in 1e-6 * np.eye(3)]
    assert jacobian == pytest.approx(np.stack(slopes, axis=-1), abs=1e-8)


def test_a_briefly_trained_network_is_near_on_unseen_targets(trained, targets):
    errors = np.abs(tips(LearnedIK.load(trained).guess(targets)) - targets).max(axis=1)
    assert np.mean(errors < 0.01) > 0.95


def test_newton_steps_reach_every_target_inside_the_limits(trained, targets):
    at_limits = tips(np.where(np.indices([2] * 5).reshape(5, -1).T, LOWER, UPPER))
    wanted = np.concatenate([targets, at_limits, [[0, 0, 0.5]]])
    q = LearnedIK.load(trained).solve_many(wanted).q
    assert np.linalg.norm(tips(q) - wanted, axis=1).max() < 1e-4
    assert ((q >= LOWER) & (q <= UPPER)).all()


def test_a_chain_with_a_fixed_base_and_no_limits_is_solved():
    wanted = odd_tips(np.random.default_rng(7).uniform(-np.pi, np.pi, (300, 3)))
    q = LearnedIK.train(ODD_CHAIN, steps=300).solve_many(wanted).q
    assert np.linalg.norm(odd_tips(q) - wanted, axis=1).max() < 1e-4


def test_targets_out_of_reach_get_no_angles(trained):
    stretched = 0.01271 + 0.15774 + 0.1826 + 0.13013
    wanted = [[stretched + 0.001, 0, 0.08662], [-0.45, 0, 0.0], [900, 0, 0], [0.3, 0, 0.1]]
    solver = LearnedIK.load(trained)
    solutions = solver.solve_many(wanted)
    assert solutions.reached.tolist() == [False, False, False, True]
    assert np.isnan(solutions.q[:3]).all()
    assert solutions.miss_m[0] == pytest.approx(0.001, abs=1e-4)
    for nonsense in ([np.nan, 0, 0], [0.1, 0.2]):
        with pytest.raises(Refusal, match="not a position"):
            solver.solve(nonsense)


def test_the_command_prints_degrees_or_refuses(trained):
    result = parol6("ik", "solve", trained, "--target-mm", "-150,220,120")
    q = np.radians([float(angle) for angle in result.stdout.split()])
    assert tip(ZORTRAX, q) == pytest.approx([-0.15, 0.22, 0.12], abs=1e-4)
    assert_refused(parol6("ik", "solve", trained, "--target-mm", "900,0,0"), "within reach")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 2}, "newer format"),
        ({"layer_1": np.zeros((3, 3))}, "damaged"),
        ({"T_input_base": np.full((4, 4), np.nan)}, "damaged"),
        ({"chain": np.array([{}])}, "damaged"),
    ],
)
def test_faulty_weights_are_refused(trained, tmp_path, change, cause):
    with np.load(trained, allow_pickle=False) as arrays:
        np.savez(tmp_path / "changed.npz", **{**arrays, **change})
    with pytest.raises(Refusal, match=cause):
        LearnedIK.load(tmp_path / "changed.npz")


def test_a_file_cut_short_is_refused(trained, tmp_path):
    (tmp_path / "cut.npz").write_bytes(trained.read_bytes()[:9000])
    with pytest.raises(Refusal, match="damaged"):
        LearnedIK.load(tmp_path / "cut.npz")


def test_a_chain_that_cannot_move_is_refused(tmp_path):
    (tmp_path / "chain.yaml").write_text("links: [{a_mm: 9, d_mm: 0, alpha_deg: 0, fixed: true}]")
    with pytest.raises(Refusal, match="cannot move"):
        Chain.load(tmp_path / "chain.yaml")
