import numpy as np
import pytest
from commands import assert_refused, contents, parol6, rows
from rosbags.rosbag2 import StoragePlugin
from streams import START, arm, camera, image, in_order, write_bag

from benchmarks.motion import label_errors_deg
from parol6_capture.extraction import extract
from parol6_capture.replay import plan_replay
from parol6_core.errors import Refusal

STREAM = in_order(arm(2), camera(2, 1.9, phase_ms=9), camera(10, 1.9, phase_ms=3))


@pytest.fixture
def bag(tmp_path):
    return write_bag(tmp_path / "theirs", STREAM)


def test_sqlite_and_mcap_bags_of_other_recorders_give_one_dataset(tmp_path, bag):
    result = parol6("extract", bag, "--out", tmp_path / "sqlite")
    assert result.returncode == 0, result.stderr
    assert "/cam2/image_raw: 57 recorded" in result.stdout
    assert result.stdout.index("/cam2/") < result.stdout.index("/cam10/")
    assert label_errors_deg(tmp_path / "sqlite").max() < 0.05
    mcap = write_bag(tmp_path / "other", STREAM, StoragePlugin.MCAP)
    extract(mcap / "other.mcap", tmp_path / "mcap")
    assert contents(tmp_path / "mcap") == contents(tmp_path / "sqlite")


def test_options_choose_cameras_and_mode(tmp_path, bag):
    options = ["--cameras", "cam10/image_raw", "--mode", "rate", "--rate-hz", 2]
    assert parol6("extract", bag, "--out", tmp_path / "out", *options).returncode == 0
    assert [("img2" in row, row["id"]) for row in rows(tmp_path / "out")] == [
        (False, i) for i in "0123"
    ]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"cameras": "/cam2/image"}, "Did you mean '/cam2/image_raw'"),
        ({"joints": "a,b,c,d,e,f"}, "missing joint a, b"),
        ({"tolerance_s": 0.001}, "Raise tolerance_s"),
        ({"tolerance_s": 20}, "tolerance_s: 20 does not fit"),
        ({"delay_s": "0.1,0.1,0.1"}, "one for each of the 2 cameras"),
        ({"mode": "rate"}, "needs rate_hz"),
        ({"mode": "trigger"}, "no triggers"),
        ({"cameras": "/joint_states"}, "named twice"),
    ],
)
def test_settings_that_give_nothing_are_refused_before_any_writing(tmp_path, bag, settings, words):
    with pytest.raises(Refusal, match=words):
        extract(bag, tmp_path / "out", **settings)
    assert not (tmp_path / "out").exists()


def test_bad_bags_and_used_folders_are_refused(tmp_path, bag):
    assert_refused(parol6("extract", tmp_path, "--out", tmp_path / "out"), "is not a bag")
    extract(bag, tmp_path / "out")
    before = contents(tmp_path / "out")
    assert_refused(parol6("extract", bag, "--out", tmp_path / "out"), "already holds")
    assert contents(tmp_path / "out") == before
    (bag / "theirs.db3").write_bytes((bag / "theirs.db3").read_bytes()[:5000])
    assert_refused(parol6("extract", bag, "--out", tmp_path / "new"), "Cannot read", "theirs.db3")


def test_a_bag_without_clock_robot_or_tf_gets_them_in_replay(bag):
    plan = plan_replay(bag)
    assert "--clock" in plan.command
    assert plan.needs_tf
    assert '<link name="tcp"' in plan.urdf
    assert plan.image_topics == ["/cam2/image_raw", "/cam10/image_raw"]


def test_cameras_are_found_by_content_and_without_metadata(tmp_path):
    names = {"/cam2/image_raw": "/cameras/left", "/cam10/image_raw": "/cameras/right"}
    infrared = image("/ir/image_raw", START, START, np.zeros((4, 4), np.uint16), "mono16")
    bag = write_bag(
        tmp_path / "b", [infrared, *(m._replace(topic=names.get(m.topic, m.topic)) for m in STREAM)]
    )
    (bag / "metadata.yaml").unlink()
    assert list(extract(bag, tmp_path / "out").frames) == list(names.values())
