import math

import pytest
from commands import assert_refused, parol6

from parol6_core.errors import Refusal
from parol6_sim import generate
from parol6_sim.config import load_config


@pytest.fixture
def written(tmp_path):
    def write(text):
        (tmp_path / "my.yaml").write_text(text)
        return tmp_path / "my.yaml"

    return write


def test_the_default_is_the_published_setup():
    config = load_config()
    assert (config.samples, list(config.cameras)) == (10_000, ["cam1", "cam2", "cam3"])
    for settings in config.cameras.values():
        expected = (320, 240, 277.13, 277.13, 160, 120)
        assert tuple(vars(settings.camera).values())[:6] == pytest.approx(expected, abs=0.005)


def test_a_mapping_changes_and_adds_cameras(written):
    text = """
    camera: {width: 640, height: 480, hfov_deg: 90}
    cameras:
      cam2: {position_m: [0, 0, 1], k: [[500, 0, 300], [0, 510, 250], [0, 0, 1]]}
      cam4: {position_m: [0, -1, 0.3], width: 100}
    """
    cameras = load_config(written(text)).cameras
    assert [round(c.fx) for c in cameras.values()] == [320, 500, 320, 50]
    assert (cameras["cam2"].up, cameras["cam2"].cy) == ((0, 1, 0), 250)
    assert cameras["cam3"].position_m == (-0.85, 0.6, 0.6)


def test_a_list_takes_the_place_of_the_published_cameras(written):
    cameras = load_config(written("cameras: [{fx: 400}, {position_m: [1, 0, 1]}]")).cameras
    assert [c.position_m for c in cameras.values()] == [(0.85, -0.6, 0.6), (1, 0, 1)]
    assert (cameras["cam1"].fy, cameras["cam2"].up) == (400, (0, 0, 1))


def test_options_override_the_file_and_paths_count_from_it(written, tmp_path):
    config = load_config(written("seed: 010\nsamples: 7\nmeshes: stl"), samples=9)
    assert (config.seed, config.samples, config.meshes) == (10, 9, str(tmp_path / "stl"))


def test_typed_forms_give_the_clean_result(written):
    clean = load_config(written("labels: [depth, mask]\nlimits_deg: {j1: [-90, 90]}"))
    typed = load_config(
        written("\ufeffLabels: Mask, depth\r\n\r\nLIMITS_DEG:\r\n  J1: [-90, '90']")
    )
    assert typed.model_dump() == clean.model_dump()
    assert typed.ranges == {"j1": (-math.pi / 2, math.pi / 2)}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("sampels: 5", "unknown key 'sampels'. Did you mean 'samples'"),
        ("samples: 2000000", "samples: .* less than or equal to 1000000"),
        ("samples: yes", "'samples' is not a switch"),
        ("seed: 1\nseed: 2", "line 2: 'seed' is given twice"),
        ("camera:\n\twidth: 5", "line 2"),
        ("samples:5", "key: value"),
        ("labels: [normals]", "labels: unknown label 'normals'"),
        ("limits_rad: {j1: [-90, 90]}", "limits_rad.j1 .* limits_deg"),
        ("limits_rad: {j7: [0, 1]}", "unknown joint 'j7'"),
        ("limits_deg: {j2: [10, -10]}", "Swap them"),
        ("camera: {width: 50000}", "camera.width: .* 4096"),
        ("camera: {width: 4096, height: 4096}", "limit is 40,000,000"),
        ("camera: {hfov_deg: 1.05}", "camera.hfov_deg: .* degrees, not radians"),
        ("camera: {fx: 3.6}", "cameras.cam1: fx = 3.6 .* pixels, not millimetres"),
        ("camera: {fx: 600, cx: 640, width: 320, height: 240}", "principal point"),
        ("camera: {k: [615, 0, 316, 0, 615, 237, 0, 0, 1]}", "Give width and height"),
        ("samples: 10.000", "'samples' reads as 10"),
        ("sampels:", "unknown key"),
        ("cameras: {cam2: null}", "give a list"),
        ("camera: {near_m: 1.5}", "never see the arm"),
        ("urdf: nope.urdf", "urdf: there is nothing at"),
        ("camera: {fx: .nan}", "fx: .* finite"),
        ("camera: {k: [300, 0, 0, 0, 300, 0, 160, 120, 1]}", "row by row"),
        ("camera: {fx: 300, hfov_deg: 50}", "lens is given twice"),
        ("cameras: []", "give 1 to 64"),
        ("cameras: {front: {}}", "unknown camera 'front'"),
        ("cameras: {cam4: {width: 64}}", "cameras.cam4.position_m: a value is missing"),
        ("cameras: [{position_m: [850, -600, 600]}]", "cam1.position_m: .* metres"),
        ("cameras: [{position_m: [0, 0, 1.4]}]", r"cam1: .* own up vector .* up: \[0, 1, 0\]"),
        ("cameras: [{position_m: [1, 0, -1]}]", "under the floor"),
        ("cameras: [{position_m: [2, 0, 1], look_at_m: [5, 0, 1]}]", "never see the arm"),
    ],
)
def test_bad_settings_are_refused_by_file_and_field_before_any_writing(
    written, tmp_path, text, words
):
    with pytest.raises(Refusal, match=f"my.yaml.*{words}"):
        generate(tmp_path / "out", written(text))
    assert not (tmp_path / "out").exists()


def test_limits_that_leave_no_free_pose_are_refused(tmp_path):
    with pytest.raises(Refusal, match="touches floor"):
        generate(tmp_path / "out", {"limits_rad": {"j2": [1.5, 1.5], "j3": [0, 0]}})
    assert not (tmp_path / "out").exists()


def test_the_command_tells_refusals_from_wrong_usage(tmp_path):
    assert_refused(parol6("generate", "--config", "thesys", cwd=tmp_path), "Did you mean 'thesis'")
    assert parol6("generate", "--samples", "many", cwd=tmp_path).returncode == 2
    assert not list(tmp_path.iterdir())
