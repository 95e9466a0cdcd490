"""`parol6 pick` on the bench, and through the driver with a camera on topics."""

import os
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from commands import assert_refused, parol6
from pick_bench import CELL, SEED, bench_with, true_calibration, workplace
from PIL import Image

from parol6_core.errors import Refusal
from parol6_tasks.pick.clearing import clear_table
from parol6_tasks.pick.survey import NothingToPick


@pytest.fixture(scope="module")
def calibration(tmp_path_factory):
    return true_calibration(tmp_path_factory.mktemp("pick"))


@pytest.fixture
def physical(observer, monkeypatch, calibration):
    """The workplace, and the command for it."""

    def pick(*options, answer="y\n"):
        given = ("--arm", place.controller.address, "--cell", CELL, "--calibration", calibration)
        return observer.finish(lambda: parol6("pick", *given, *options, input=answer))

    with workplace(observer, monkeypatch) as place:
        yield place, pick


def test_the_bench_calibrates_itself_is_cleared_and_is_animated(tmp_path):
    result = parol6("pick", "--objects", 1, "--animation", tmp_path / "pick.gif")
    assert result.returncode == 0, result.stderr
    for words in ("guided session", "Ended after 1. No object", "In the bin, 1 of 1 objects"):
        assert words in result.stdout
    assert "touched" not in result.stdout
    with Image.open(tmp_path / "pick.gif") as film:
        assert film.n_frames > 30


def test_an_empty_bench_is_refused_and_leaves_no_animation(calibration, tmp_path):
    options = ("--calibration", calibration, "--seed", SEED, "--animation", tmp_path / "a.gif")
    assert_refused(parol6("pick", "--objects", 0, *options), "No object was found")
    assert not list(tmp_path.iterdir())


def test_what_a_physical_arm_lacks_is_named_before_it_is_contacted(physical, calibration, tmp_path):
    place, pick = physical
    arm = ("pick", "--arm", place.controller.address)
    assert_refused(parol6(*arm, "--cell", CELL), "needs --calibration")
    assert_refused(parol6(*arm, "--calibration", calibration), "needs --cell", CELL.name)
    assert_refused(pick("--objects", 2), "--objects means nothing")
    (tmp_path / "rclpy.py").write_text("raise ModuleNotFoundError(name='rclpy')")
    without = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    assert_refused(parol6(*arm, "--calibration", calibration, env=without), "ROS 2", "rclpy")
    assert not place.controller.requests


def test_the_physical_arm_moves_only_for_a_sound_picture_and_a_confirmation(physical):
    place, pick = physical
    assert "The first pick would take the object" in pick("--dry-run", answer="").stdout
    assert_refused(pick(answer="n\n"), "You did not confirm")
    sound = place.frame
    place.frame = replace(sound, depth=sound.depth[::2, ::2].copy())
    assert_refused(pick(), "another size")
    place.show(bench_with(0.07, 0.07, 0.03))
    assert_refused(pick(), "mm wide, and the jaws open only to 48 mm")
    assert not place.commands

    place.frame = sound
    result = pick("--count", 1)
    assert result.returncode == 0, result.stderr
    assert "Ended after 1, as asked" in result.stdout
    assert place.replayed() == "In the bin, 1 of 1 objects: red box."


def scripted(*outcomes):
    """A picker whose picks end so, until nothing is left."""
    left, grasp = list(outcomes), SimpleNamespace(found=SimpleNamespace(name="cup"), width_m=0.02)

    def plan(look):
        if not left:
            raise NothingToPick("Nothing is left.")
        return SimpleNamespace(T_base_grasp=np.eye(4), grasp=grasp)

    return SimpleNamespace(look=lambda: None, plan=plan, run=lambda plan: left.pop(0))


def test_only_misses_in_a_row_or_too_few_objects_fail_a_run():
    said = []
    clear_table(scripted(False, False, True, False, False, True), None, said.append)
    assert said[-1] == "Ended after 2. Nothing is left."
    with pytest.raises(Refusal, match="3 misses in a row, with 1 placed"):
        clear_table(scripted(True, False, False, False, True), None, said.append)
    with pytest.raises(Refusal, match="Only 1 of 2 were placed"):
        clear_table(scripted(True), 2, said.append)
