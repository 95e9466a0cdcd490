import shutil

import numpy as np
import pytest
from calibrated_cell import saved
from commands import assert_refused, parol6

from parol6_core.errors import Refusal
from parol6_core.poses import nudged
from parol6_core.results import HandEyeResult, Placement
from parol6_sim.gap import _compare, measure_gap
from parol6_sim.gap_report import report_gap


def rms(values):
    return np.sqrt(np.mean(values**2))


def test_one_command_reports_the_gap_with_overlays(solved, tmp_path):
    result = parol6("gap", solved(), "--out", tmp_path / "gap.html")
    assert result.returncode == 0, result.stderr
    assert "predicted from a fit to the others" in result.stdout
    assert (tmp_path / "gap.html").read_text().count("data:image/jpeg") >= 10


def test_calibration_closes_a_gap_that_no_placement_does(solved, tmp_path):
    session = shutil.copytree(solved("eye_in_hand"), tmp_path / "session")
    held_out = HandEyeResult.read(session / "hand_eye.yaml").held_out
    (session / "hand_eye.yaml").unlink()
    gap = measure_gap(session)
    assert (gap.held_out, gap.source) == (True, None)
    assert rms(gap.after.mm) == pytest.approx(held_out.rms_mm, abs=0.02)
    assert rms(gap.before.mm) > 5
    best = gap.before.model
    assert (best.joint_offsets_rad, best.target_scale) == ([0] * 6, 1)
    assert gap.before.camera == gap.session.camera
    for step in np.random.default_rng(0).normal(0, 0.002, (3, 6)):
        camera = Placement.of("tool0", "camera", nudged(best.camera.T, step), np.zeros(6))
        other = _compare(gap.session, best.model_copy(update={"camera": camera}))
        assert rms(other.mm) > rms(gap.before.mm)


def test_a_calibration_from_elsewhere_is_judged_as_it_is(solved, tmp_path):
    result = HandEyeResult.read(solved() / "hand_eye.yaml")
    doubled = [2 * offset for offset in result.joint_offsets_rad]
    path = saved(tmp_path / "doubled.yaml", result, joint_offsets_rad=doubled)
    text = str(report_gap(solved(), path, out=tmp_path / "gap.html"))
    assert "held out only if" in text
    assert "does not help here" in text


def test_what_cannot_be_compared_is_refused(solved, tmp_path):
    wrist = solved("eye_in_hand") / "hand_eye.yaml"
    assert_refused(parol6("gap", solved(), "--calibration", wrist), "eye_in_hand", "eye_to_hand")
    (tmp_path / "session.yaml").write_text("mode: eye_to_hand\n")
    pose = ["x", "y", "z", "qx", "qy", "qz", "qw"]
    header = ",".join(pose + [f"target_{name}" for name in pose])
    (tmp_path / "poses.csv").write_text(f"{header}\n0,0,0,0,0,0,1,0,0,1,0,0,0,1\n")
    with pytest.raises(Refusal, match=r"an image and j1\.\.j6"):
        measure_gap(tmp_path)
