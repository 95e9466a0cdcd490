import signal
import sys
from contextlib import suppress

import numpy as np
import pytest
from commands import assert_refused, parol6, start, wait_until
from dh_reference import EXOSKELETON, tip
from leader_board import COUNTS, Board, line

from parol6_core.errors import Refusal
from parol6_core.files import packaged
from parol6_tasks.teleop.exoskeleton import load_exoskeleton
from parol6_tasks.teleop.leader import SILENCE_S, Silent
from parol6_tasks.teleop.potentiometers import fit_table
from parol6_tasks.teleop.serial_leader import SerialLeader
from parol6_tasks.teleop.serial_stream import Stream, parse

NEARBY, FAR = (402, *COUNTS[1:]), (800, *COUNTS[1:])
HEADER = "potentiometer,count,angle_deg\n"


def hand_at(counts):
    q = np.radians(0.2326 * np.array(counts) + 4.53)
    return pytest.approx(tip(EXOSKELETON, [*q[:6], 0, q[6], 0]))


def reading(leader):
    with suppress(Silent):
        return leader.read(0.0)


@pytest.fixture
def board():
    with Board() as board:
        yield board


@pytest.fixture
def stream():
    stream = Stream(load_exoskeleton(), "PORT")
    stream.feed(line(0), 0.0)
    return stream


def test_the_hand_and_the_buttons_come_over_a_terminal(board):
    with SerialLeader(board.port) as leader:
        hand = wait_until(lambda: reading(leader))
        assert (hand.position, hand.held, hand.opening) == (hand_at(COUNTS), True, 1)
        board.speak = lambda ms: line(ms, NEARBY, held=False, grip=True)
        hand = wait_until(lambda: (new := reading(leader)) and new.opening == 0 and new)
        assert (hand.position, hand.held) == (hand_at(NEARBY), False)
        assert leader.workspace.scale == pytest.approx(1 / 1.3)
        assert leader.workspace.offset_m == (0, 0, 0.18)


def test_torn_lines_are_skipped_and_alone_are_silence():
    def torn(ms):
        whole = line(ms, FAR)
        cut = 1 + ms % (len(whole) - 3)
        return whole[cut:] + b"\xff\x00\n" + whole[:cut] + b"?"

    with Board(lambda ms: torn(ms) + line(ms)) as board, SerialLeader(board.port) as leader:
        for _ in range(30):
            assert wait_until(lambda: reading(leader)).position == hand_at(COUNTS)
        board.speak = torn
        wait_until(lambda: reading(leader) is None)
        board.speak = lambda ms: line(ms, grip=True)
        wait_until(lambda: (hand := reading(leader)) and hand.opening == 0)


def test_an_unplugged_cable_is_final(board):
    with SerialLeader(board.port) as leader:
        wait_until(lambda: reading(leader))
        board.unplug()
        with pytest.raises(Refusal, match="unplugged"):
            wait_until(lambda: reading(leader) and False)


def test_a_board_with_other_potentiometers_is_refused():
    with (
        Board(lambda ms: line(ms, COUNTS[:6])) as board,
        SerialLeader(board.port) as leader,
        pytest.raises(Refusal, match="sends 6 counts"),
    ):
        wait_until(lambda: reading(leader))


def test_ports_that_cannot_be_opened_are_refused(board, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    causes = {
        board.port: "another program",
        tmp_path / "absent": "no such port",
        tmp_path / "file": "not a serial port",
    }
    with SerialLeader(board.port):
        for port, cause in causes.items():
            with pytest.raises(Refusal, match=cause), SerialLeader(str(port)):
                pass
    with SerialLeader(board.port) as again:
        wait_until(lambda: reading(again))
    monkeypatch.setitem(sys.modules, "serial", None)
    with pytest.raises(Refusal, match="pip install pyserial"), SerialLeader(board.port):
        pass


def test_no_changed_or_lost_byte_gives_another_reading():
    sound = line(1234).rstrip()
    for place in range(len(sound)):
        for put in [b"", *(bytes([byte]) for byte in range(256) if byte != sound[place])]:
            assert parse(sound[:place] + put + sound[place + 1 :]) is None


def test_a_line_may_arrive_in_pieces_and_the_newest_counts(stream):
    for byte in line(10, grip=True) + line(20, NEARBY) + line(30, FAR)[:-3]:
        stream.feed(bytes([byte]), 0.03)
    assert stream.hand(0.03).position == hand_at(NEARBY)


def test_a_line_is_fresh_for_the_time_of_silence(stream):
    assert stream.hand(0.99 * SILENCE_S).held
    with pytest.raises(Silent, match="nothing sound"):
        stream.hand(1.01 * SILENCE_S)


@pytest.mark.parametrize("stamps", [range(10, 500, 10), [0]], ids=["buffered", "repeated"])
def test_old_lines_that_arrive_late_are_not_fresh(stream, stamps):
    stream.feed(b"".join(map(line, stamps)), 2.0)
    with pytest.raises(Silent, match="nothing sound"):
        stream.hand(2.0)


@pytest.mark.parametrize("rate", [0.99, 1.01])
def test_a_drifting_clock_that_wraps_stays_fresh(rate):
    stream = Stream(load_exoskeleton(), "PORT")
    for now in np.arange(0, 40, 0.2):
        stream.feed(line((2**32 - 5000 + round(1000 * rate * now)) % 2**32), now)
        assert stream.hand(now).held


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (line(10, (*COUNTS[:6], 0)), "Potentiometer 7 reads 0"),
        (line(10, (1023, *COUNTS[1:])), "Potentiometer 1 reads 1023"),
        (line(10, FAR), "jumped"),
        (line(99_000), "nothing sound"),
    ],
)
def test_a_fault_between_two_readings_is_reported_once(stream, bad, cause):
    stream.feed(bad + line(20) + line(30), 0.03)
    with pytest.raises(Silent, match=cause):
        stream.hand(0.03)
    assert stream.hand(0.03).position == hand_at(COUNTS)


def test_a_release_between_two_readings_is_reported_once(stream):
    stream.feed(line(10, held=False) + line(20), 0.02)
    assert [stream.hand(0.02).held for _ in range(2)] == [False, True]


def described(tmp_path, old, new):
    path = tmp_path / "leader.yaml"
    path.write_text(packaged("config/exoskeleton.yaml").read_text().replace(old, new, 1))
    return load_exoskeleton(path)


def test_an_angle_outside_its_limits_is_a_fault(tmp_path):
    stream = Stream(described(tmp_path, "90}", "90, limits_deg: [0, 45]}"), "PORT")
    stream.feed(line(0), 0.0)
    with pytest.raises(Silent, match="outside its joint's limits"):
        stream.hand(0.0)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (", fixed: true", "", "8 joints move, but 7"),
        ("0.2326", "0", "deg_per_count is 0"),
        ("a_mm", "a", "unknown key 'a'"),
        ("90}", "90, limits_deg: [9, 0]}", "lower limit"),
    ],
)
def test_faulty_descriptions_are_refused(tmp_path, old, new, cause):
    with pytest.raises(Refusal, match=cause):
        described(tmp_path, old, new)


def test_fit_writes_a_description_with_the_measured_lines(tmp_path):
    table, out = tmp_path / "angles.csv", tmp_path / "mine.yaml"
    table.write_text(HEADER + "".join(f"2,{n},{120 - 0.25 * n}\n" for n in (100, 400, 900)))
    result = parol6("leader", "fit", table, "--out", out)
    assert "Potentiometer 1: not in the table" in result.stdout, result.stderr
    fitted, published = load_exoskeleton(out), load_exoskeleton()
    assert np.degrees(fitted.angles(COUNTS)[:2]) == pytest.approx([0.2326 * 400 + 4.53, 45])
    assert (fitted.links, fitted.workspace) == (published.links, published.workspace)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER, "no rows"),
        (HEADER + "1,100,0\n1,500,90\n", "too few"),
        (HEADER + "1,100,0\n1,300,60\n1,500,90\n", "line 3 is 10.0° off"),
        (HEADER + "1,500,0\n1,500,45\n1,500,90\n", "check its shaft"),
        (HEADER + "8,100,0\n", "no potentiometer 8"),
        (HEADER + "1,1023,0\n", "past an end"),
        ("potentiometer,count,angle\n1,100,0\n1,300,45\n1,500,90\n", "angle_deg"),
    ],
)
def test_poor_tables_are_refused(tmp_path, text, cause):
    (tmp_path / "angles.csv").write_text(text)
    with pytest.raises(Refusal, match=cause):
        fit_table(tmp_path / "angles.csv", load_exoskeleton(), 2.0)


def test_show_prints_counts_even_at_a_rail_until_interrupted():
    with Board(lambda ms: line(ms, (400, 0, *COUNTS[2:]))) as board:
        with start("leader", "show", board.port, "--wait-s", 60) as process:
            _, first, second = (process.stdout.readline() for _ in range(3))
            process.send_signal(signal.SIGINT)
            process.communicate(timeout=60)
        assert first.split() == ["1", "400", "97.6"]
        assert "at an end" in second
        assert process.returncode == 0


def test_show_refuses_a_port_that_sends_only_noise():
    with Board(lambda ms: b"\xf0\x8c\n") as board:
        result = parol6("leader", "show", board.port, "--once", "--wait-s", 0.1)
    assert_refused(result, "115200 baud")
