"""What a released version stored must open, whole, in every later one."""

import shutil
from pathlib import Path

import pytest
import yaml
from commands import rows

from parol6_capture.extraction import extract
from parol6_capture.verification import verify
from parol6_core.results import HandEyeResult, TcpResult
from parol6_tasks.teleop.learned_ik import LearnedIK

STORED = Path(__file__).parent / "format_1"


@pytest.mark.parametrize("name", ["generated", "captured", "randomized"])
def test_datasets_verify(tmp_path, name):
    assert verify(shutil.copytree(STORED / name, tmp_path / name)).passed


def test_the_bag_gives_its_dataset(tmp_path):
    extract(STORED / "captured/bag", tmp_path)
    assert rows(tmp_path) == rows(STORED / "captured") != []


@pytest.mark.parametrize(("kind", "name"), [(HandEyeResult, "hand_eye"), (TcpResult, "tcp")])
def test_results_lose_nothing(kind, name):
    path = STORED / f"{name}.yaml"
    assert yaml.safe_load(kind.read(path).text()) == yaml.safe_load(path.read_text())


def test_learned_weights_reach_their_target():
    assert LearnedIK.load(STORED / "ik.npz").solve_many([[0.25, -0.08, 0.12]]).reached.all()
