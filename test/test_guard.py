"""The checked move, against FCL, and the cell's file."""

import fcl
import numpy as np
import pytest

from parol6_calib.live.approach import way_to_start
from parol6_core.arm.inverse import inverse_kinematics
from parol6_core.arm.tools import with_tool
from parol6_core.cell import Cell, example_cell, read_cell
from parol6_core.errors import Refusal
from parol6_core.guard import Guard, GuardedArm, Unsafe
from parol6_core.poses import from_xyz_rpy
from parol6_sim.cell import SimArm, SimCell

DOWN = np.radians([0, 50, 10, 0, -45, 0])


def fcl_box(size, T):
    return fcl.CollisionObject(fcl.Box(*size), fcl.Transform(T[:3, :3], T[:3, 3]))


def fcl_gap(body, cell, q):
    """From L2 outwards, and what is mounted, to the table and the obstacles."""
    T_base_links, flange = body.chain.link_poses(q), body.chain.forward(q, "tool0")
    moving = [fcl_box(box.size_m, flange @ box.T) for box in cell.mounted]
    for T_base_link, shapes in zip(T_base_links[2:], body.collisions[2:], strict=True):
        for shape in shapes:
            T = T_base_link @ shape.T_link_shape
            solid = {"box": fcl.Box, "cylinder": fcl.Cylinder, "sphere": fcl.Sphere}[shape.kind]
            moving.append(
                fcl.CollisionObject(solid(*shape.size), fcl.Transform(T[:3, :3], T[:3, 3]))
            )
    table = np.eye(4)
    table[2, 3] = cell.table_z_m - 0.5
    around = [fcl_box((5, 5, 1), table), *(fcl_box(b.size_m, b.T) for b in cell.obstacles)]
    return min(fcl.distance(a, b) for a in moving for b in around)


@pytest.mark.parametrize("name", ["eye_to_hand", "eye_in_hand"])
def test_an_allowed_way_keeps_its_clearance_all_along(builtin, name):
    cell = read_cell(example_cell(name))
    guard, body = Guard(builtin, cell), with_tool(builtin, cell.tool)
    poses = np.random.default_rng(1).uniform(*guard.limits.T, (60, 6))
    starts, verdicts = [q for q in poses if guard.is_clear(q)][:20], []
    for start, end in zip(starts, poses[::-1], strict=False):
        least = min(fcl_gap(body, cell, q) for q in np.linspace(start, end, 40))
        objection = guard.objection(start, end)
        verdicts.append(objection is None)
        if objection is None:
            assert least > 0.048
        elif ("table" in objection or "stand" in objection) and "jaws" not in objection:
            assert least < 0.058
    assert 3 < sum(verdicts) < 18


def test_a_thin_obstacle_between_two_clear_poses_is_found(builtin):
    wire = {"name": "wire", "size_m": (0.001, 0.001, 1), "xyz_m": (0.2, 0, 0.5)}
    guard = Guard(builtin, Cell(table_z_m=0, tool="none", obstacles=[wire]))
    left, right = np.radians([[80, 0, 0, 0, 0, 0], [-80, 0, 0, 0, 0, 0]])
    assert guard.is_clear(left)
    assert guard.is_clear(right)
    assert "the wire" in guard.objection(left, right)
    assert guard.route(left, right) is None


def test_only_calibrated_joint_zeros_let_the_arm_nearer(builtin):
    sim = SimCell("eye_in_hand", 3, body=builtin)
    assert Guard(builtin, sim.cell).clearance == Guard(builtin, sim.cell, sim.as_drawn()).clearance
    assert Guard(builtin, sim.cell).clearance == 0.05
    guard = Guard(builtin, sim.cell, sim.truth())
    assert guard.clearance == 0.015
    rough = sim.truth().model_copy(update={"joint_offsets_sigma_rad": [0, 0.0087, 0, 0, 0, 0]})
    wary = Guard(builtin, sim.cell, rough)
    assert wary.clearance == 0.05
    assert (wary.offsets == guard.offsets).all()
    for q in np.random.default_rng(0).uniform(*guard.limits.T, (150, 6)):
        assert guard.contact(q) == sim.solids.contact(q + sim.truth().joint_offsets_rad)


def test_a_board_stays_off_the_forearm_whichever_way_j5_is_wrong(builtin):
    plate = {"name": "board", "size_m": (0.3, 0.3, 0.01), "xyz_m": (0, 0, 0.01)}
    guard = Guard(builtin, Cell(table_z_m=-1, tool="none", mounted=[plate]))
    bends = np.radians(np.outer(np.arange(-90, 91), np.eye(6)[4]))
    allowed = [q for q in bends if guard.is_clear(q)]
    assert 60 < len(allowed) < sum(guard.contact(q) is None for q in bends) - 20
    for error in np.radians([-12.2, 12.2]):
        assert not any(guard.contact(q + error * np.eye(6)[4]) for q in allowed)


def test_an_arm_that_is_too_near_may_only_move_away(builtin):
    guard = Guard(builtin, Cell(table_z_m=0, tool="none"))
    lower = next(
        q
        for q in DOWN + np.outer(np.arange(60), np.radians([0, 1, 0, 0, 0, 0]))
        if not guard.is_clear(q)
    )
    assert guard.objection(lower, DOWN) is None
    assert "the table" in guard.objection(lower, lower + np.radians([0, 0.02, 0, 0, 0, 0]))


@pytest.mark.parametrize(
    ("key", "box", "words"),
    [
        ("obstacles", ((0.05, 0.05, 0.08), (0, 0.1, 0.04)), "L2 is within 50 mm of the box"),
        ("mounted", ((0.1, 0.1, 0.1), (0.05, 0, 0)), "the box overlaps L4"),
        ("limits_deg", None, "J1 at 90.0° is outside -45.0 to 45.0°"),
    ],
)
def test_a_start_that_is_not_clear_names_what_is_in_the_way(builtin, key, box, words):
    value = [{"name": "box", "size_m": box[0], "xyz_m": box[1]}] if box else {"j1": (-45, 45)}
    guard = Guard(builtin, Cell(table_z_m=0, tool="none", **{key: value}))
    with pytest.raises(Refusal, match=words):
        way_to_start(guard, np.radians([90, 0, 0, 0, 0, 0]))


def test_touch_waives_the_clearance_of_the_tip_alone(builtin):
    guard = Guard(builtin, read_cell(example_cell("tcp")))
    down = from_xyz_rpy([(0.1, 0.2, z) for z in np.arange(0.2, 0.0, -0.005)], (np.pi, 0, 0))
    start, *ways = (
        q[guard.chain.within_limits(q)][0] for q in inverse_kinematics(guard.chain, down, "tool0")
    )
    plain, touching = (
        next(filter(None, (guard.objection(start, q, touch) for q in ways)))
        for touch in (False, True)
    )
    assert plain.startswith("the pointer")
    assert "the table" in touching
    assert "pointer" not in touching


@pytest.mark.parametrize(
    ("q", "words"),
    [
        (np.radians([0, 0, 0, 0, 0, 91]), "J6 at 91.0° is outside -90.0 to 90.0°"),
        (np.radians([0, 85, 0, 0, 0, 0]), "within 50 mm of the table"),
        (np.array([0, 0, np.nan, 0, 0, 0]), "six finite"),
        (np.zeros(5), "six finite"),
    ],
)
def test_a_refused_move_names_its_cause_and_moves_nothing(builtin, q, words):
    sim = SimCell("eye_in_hand", body=builtin)
    arm = GuardedArm(SimArm(sim), Guard(builtin, sim.cell))
    before = arm.joints()
    for ask in (arm.move, arm.follow):
        with pytest.raises(Unsafe, match=words):
            ask(q)
    assert (arm.joints() == before).all()


def test_a_cell_file_is_read_as_people_type_it(tmp_path):
    path = tmp_path / "cell.yaml"
    path.write_text(
        "Table_Z_m: 0\nTOOL: SSG-48\nmounted:\nobstacles:\nlimits_deg: {J6: [-90, 90]}\n"
    )
    assert read_cell(path) == Cell(table_z_m=0, tool="ssg48", limits_deg={"j6": (-90, 90)})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("tool: none", "table_z_m"),
        ("table_z_m: 0", "tool"),
        ("table_z_m: 0\ntool:", "tool"),
        ("obstacles: []\nobstacles: []", "obstacles"),
        ("obstacle: []", "Did you mean 'obstacles'"),
        ("obstacles: [{name: a, size_m: [80, 80, 500], xyz_m: [0, 1, 0]}]", "Give metres"),
        ("obstacles: [{name: a, size_m: [0.1, 0, 0.1], xyz_m: [0, 1, 0]}]", "above 0"),
        ("limits_deg: {j6: [90, -90]}", "lower limit first"),
        ("limits_deg: {j7: [-90, 90]}", "unknown joint"),
        ("limits_deg: {j3: [110, 280]}", "not the controller's"),
    ],
)
def test_a_faulty_cell_file_is_refused(builtin, tmp_path, text, words):
    path = tmp_path / "cell.yaml"
    path.write_text(text if text.startswith("t") else f"table_z_m: 0\ntool: none\n{text}")
    with pytest.raises(Refusal, match=words):
        Guard(builtin, read_cell(path))
