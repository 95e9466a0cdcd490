"""The calibration node's logic, without ROS."""

from threading import Event

import numpy as np
import pytest
from commands import wait_until
from desk_bench import millimetres_apart, touch_poses

from parol6_calib.live.desk import Desk, Equipment
from parol6_calib.live.settings import Settings
from parol6_calib.live.tree import BASE, FLANGE, Tree, optical_name
from parol6_core.arm.describe import T_LINK_OPTICAL
from parol6_core.errors import Refusal
from parol6_core.poses import from_xyz_rpy
from parol6_core.results import TcpResult
from parol6_core.schema import checked
from parol6_sim.cell import SimArm, SimCell, SimImager

OPTICAL = "cam_color_optical_frame"
SHIFT = from_xyz_rpy((0, 0.015, 0), (0.01, 0, 0))
DRIVER = {"cam_color_frame": ("cam_link", SHIFT), OPTICAL: ("cam_color_frame", T_LINK_OPTICAL)}
PLACED = f"calibrated_{OPTICAL}"


def test_the_tip_takes_the_solved_offsets_once_and_is_saved_only_with_them(tmp_path, monkeypatch):
    monkeypatch.setattr("parol6_calib.live.sampling._STILL_S", 0)
    cell, pointer = SimCell("eye_to_hand", seed=3), SimCell("tcp", seed=3)
    (earlier := tmp_path / "earlier.yaml").write_text(SimCell("eye_to_hand").truth().text())
    settings, arm = Settings(out=str(tmp_path / "views")), SimArm(cell)
    guard = settings.guard(cell.body)
    kit = Equipment(arm, SimImager(cell), guard, lambda: None, Event(), lambda: (Tree(), OPTICAL))
    desk = Desk(kit, *settings.books(cell.chain, cell.target), earlier)
    desk.run()
    wait_until(lambda: desk.state.phase not in ("running", "solving"))
    assert desk.state.phase == "done", desk.state.message
    for q in touch_poses(pointer):
        cell.joints.turn_to(q)
        desk.add_touch()
    desk.solve_tcp()
    assert millimetres_apart(desk.state.tcp.tcp.xyz, pointer.truth().tcp.xyz) < 0.3

    assert "tcp/solve again" in desk.solve_hand_eye()
    assert desk.state.tcp is None
    desk.solve_tcp()
    with pytest.raises(Refusal, match="hand_eye/save first"):
        desk.save_tcp()
    desk.save_hand_eye()
    desk.save_tcp()
    saved = TcpResult.read(tmp_path / "views_tcp/tcp.yaml")
    assert saved.tcp.xyz == pytest.approx(desk.state.tcp.tcp.xyz, abs=1e-7)

    assert "withdrawn" in desk.clear_views()
    assert desk.state.hand_eye is desk.state.tcp is None


@pytest.mark.parametrize("mode", ["eye_to_hand", "eye_in_hand"])
@pytest.mark.parametrize(
    ("fixed", "moving", "frame"),
    [
        ({}, {}, OPTICAL),
        (DRIVER, {}, OPTICAL),
        ({"cam_color_mount": (BASE, SHIFT)}, {}, OPTICAL),
        (DRIVER | {"cam_link": (BASE, SHIFT)}, {}, PLACED),
        (DRIVER | {"cam_link": ("L6", SHIFT)}, {"L6": BASE}, PLACED),
        (DRIVER | {"cam_link": ("world", SHIFT), BASE: ("world", SHIFT)}, {}, PLACED),
        (DRIVER, {"cam_link": "odom"}, PLACED),
        (DRIVER | {"cam_link": (OPTICAL, SHIFT)}, {}, PLACED),
    ],
)
def test_the_camera_lands_where_it_was_solved_and_no_frame_gets_two_parents(
    mode, fixed, moving, frame
):
    result, tree = SimCell(mode).truth(), Tree(fixed, moving)
    ours = {f.name: (f.parent, f.T_parent_frame) for f in tree.frames(OPTICAL, result, None)}
    assert not ours.keys() & {*fixed, *moving}
    assert tree.camera_frame(OPTICAL) == frame
    whole, T = {**fixed, **ours}, np.eye(4)
    while frame != (BASE if mode == "eye_to_hand" else FLANGE):
        frame, T = whole[frame][0], whole[frame][1] @ T
    assert T == pytest.approx(result.camera.T)


def test_only_a_frame_named_optical_is_taken_for_the_images_axes():
    names = [optical_name(frame) for frame in (f"/{OPTICAL}", "camera_link", "")]
    assert names == [OPTICAL, "camera_link_optical", "camera_optical"]


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"robot": "ur5"}, "'sim', 'parol6' or 'external'"),
        ({"joints": "a,b,c"}, "six different names"),
        ({"speed": "3"}, "speed"),
        ({"robot": "parol6"}, "needs cell:=FILE"),
    ],
)
def test_wrong_parameters_are_refused(builtin, values, words):
    with pytest.raises(Refusal, match=words):
        checked(Settings, values, "Parameter").guard(builtin)
