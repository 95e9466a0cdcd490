"""Sessions by keyboard."""

import os
import pty
import re
import select
import shutil
import subprocess
import termios

import numpy as np
import pytest
from commands import PAROL6, assert_refused, parol6, wait_until

from benchmarks.sessions import guided
from parol6_calib.live.advice import still_missing
from parol6_calib.live.jogging import STEPS, Jog
from parol6_calib.live.manual import run_manual
from parol6_calib.live.notebook import Album, Moved, Notebook
from parol6_calib.live.sampling import add_view
from parol6_calib.tcp import calibrate_tcp
from parol6_core.errors import Refusal
from parol6_core.guard import Guard, GuardedArm, Unsafe
from parol6_core.poses import difference, from_xyz_rpy, transform
from parol6_sim.cell import SimArm, SimCell, SimImager


def rig(seed=3):
    cell, calibration = SimCell("tcp", seed), SimCell("eye_to_hand", seed).truth()
    return cell, GuardedArm(SimArm(cell), Guard(cell.body, cell.cell, calibration)), calibration


def flange(arm):
    return arm.guard.chain.forward(arm.joints() + arm.guard.offsets, "tool0")


def test_small_steps_add_up_and_turns_keep_the_tip():
    _, arm, _ = rig()
    jog, before = Jog(arm), flange(arm)
    for key in "[" * 9 + "x" * 20 + "Y" * 10:
        jog.press(key)
    assert np.allclose(flange(arm)[:3, 3] - before[:3, 3], (0.002, -0.001, 0), atol=6e-5)
    before = flange(arm)
    for key in "]" * 9 + "r":
        jog.press(key)
    assert np.allclose(transform(flange(arm), jog.tip), transform(before, jog.tip), atol=8e-5)
    assert np.degrees(difference(before, flange(arm))[1]) == pytest.approx(10, abs=0.03)
    q = arm.joints()
    for key in ("6", "-", "\x1b[A", "?", ""):
        jog.press(key)
    assert np.allclose(np.degrees(arm.joints() - q), [0, 0, 0, 0, 0, -10], atol=0.01)


def test_jogging_stops_before_the_flange_comes_near_the_table():
    _, arm, _ = rig()
    jog = Jog(arm)
    with pytest.raises(Unsafe, match="would come within 15 mm of the"):
        list(map(jog.press, "Z" * 100))


def operator(cell):
    """Touch the pin from eight sides, by eye."""
    for turn in ["", "rrr", "RRRRRR", "rrrpp", "PPPPP", "wwww", "WWWWWWWW", "ppprr"]:
        yield from "]" * 6 + turn
        for level in reversed(range(len(STEPS))):
            for _ in range(30):
                gap = 1000 * cell.tip_to_pin()
                axis = np.abs(gap).argmax()
                if abs(gap[axis]) < 0.75 * STEPS[level]:
                    break
                yield ("xyz" if gap[axis] > 0 else "XYZ")[axis]
            yield "["
        yield "\r"
    yield "s"


def test_the_tip_is_found_by_jogging(tmp_path):
    (cell, arm, calibration), said = rig(), []
    book = Notebook(tmp_path, cell.chain)
    assert run_manual(arm, None, book, operator(cell), said.append, lambda text: None, calibration)
    assert "Add poses turned 30°" in said[1]
    assert said[-1] == "Saved touch 8. That is enough to solve."
    found = calibrate_tcp(Notebook(tmp_path, cell.chain).robot, calibration).result
    assert found.joint_offsets_rad == calibration.joint_offsets_rad
    assert np.linalg.norm(np.subtract(found.tcp.xyz, cell.truth().tcp.xyz)) < 0.0005


def test_advice_names_what_a_hand_eye_session_lacks(solved, tmp_path):
    cell = SimCell("eye_to_hand")
    album = Album(tmp_path, cell.chain, cell.mode, cell.target)
    assert "Show the whole target" in still_missing(album)
    album = Album(shutil.copytree(solved(), tmp_path / "s"), cell.chain, cell.mode, cell.target)
    assert still_missing(album) == "That is enough to solve."
    while len(album) > 6:
        album.drop_last()
    assert "Add poses turned 30°" in still_missing(album)


def test_views_join_an_earlier_runs_only_once_its_first_view_holds(tmp_path):
    cell, said = SimCell("eye_to_hand"), []

    def press(keys):
        session = guided(cell, tmp_path)[0]
        run_manual(session.arm, session.imager, session.album, keys, said.append, lambda _: None)
        return len(session.album)

    assert press("\r+\r") == 2
    with pytest.raises(Refusal, match="Bring the joints to"):
        add_view(guided(cell, tmp_path)[0].album, SimArm(cell), SimImager(cell))
    X, cell.X = cell.X, cell.X @ from_xyz_rpy((0.002, 0, 0), (0, 0, 0))
    with pytest.raises(Moved, match="no longer hold"):
        press("\r-\rs")
    cell.X = X
    assert press("\r-\r") == 3
    assert "Press Enter first" in said[-3]
    assert "Nothing has moved" in said[-2]


def test_the_command_reads_keys_from_a_terminal(tmp_path):
    command = [
        "calibrate",
        "session",
        "--arm",
        "sim",
        "--mode",
        "eye_to_hand",
        "--manual",
        "--out",
        tmp_path,
    ]
    assert_refused(parol6(*command, stdin=subprocess.DEVNULL), "needs a terminal")
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        [*PAROL6, *map(str, command)], stdin=theirs, stdout=theirs, stderr=theirs
    )
    shown = ""

    def prompts():
        nonlocal shown
        while select.select([ours], [], [], 0)[0]:
            shown += os.read(ours, 4096).decode(errors="replace")
        return shown.count(" > ")

    for number, key in enumerate("\r\r6+\r+\r\x7fq", start=1):
        wait_until(lambda number=number: prompts() == number)
        wait_until(lambda: not termios.tcgetattr(theirs)[3] & termios.ICANON)
        os.write(ours, key.encode())
    wait_until(lambda: prompts() and process.poll() is not None)
    prompts()
    assert process.returncode == 0
    order = "Saved view 1.*Move the arm first.*Saved view 3.*Dropped sample 3.*holds 2 samples"
    assert re.search(order, shown, re.DOTALL), shown
