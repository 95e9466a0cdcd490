import re
import shutil

import cv2
import numpy as np
import pytest
import yaml
from commands import assert_refused, parol6, rows

from benchmarks import published
from parol6_capture.verification import verify
from parol6_sim import generate


@pytest.fixture
def copy(small_dataset, tmp_path):
    return shutil.copytree(small_dataset, tmp_path / "copy")


def save(folder, table):
    lines = [table[0].keys(), *(row.values() for row in table)]
    (folder / "datos_completos.csv").write_text("".join(",".join(line) + "\n" for line in lines))


def findings(folder, status):
    return {check.name: check.detail for check in verify(folder).checks if check.status == status}


def test_a_sound_dataset_passes_with_a_self_contained_report(copy):
    folder = copy.rename(copy.with_name("<script>alert(1)<b>"))
    result = parol6("verify", folder)
    assert result.returncode == 0, result.stdout
    page = (folder / "report.html").read_text()
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert len(sources) == 6 * 3 + 2
    assert all(source.startswith("data:image/") for source in sources)
    assert "<script>" not in page
    assert "&lt;script&gt;" in page


@pytest.mark.parametrize(
    ("column", "change", "failed"),
    [
        ("z", lambda text: str(float(text) + 5e-5), {"Labels"}),
        ("j6", lambda text: str(float(text) * 0.999), {"Labels"}),
        ("j6", lambda text: str(float(text) + 2 * np.pi), {"Limits"}),
        ("qw", lambda text: "2", {"Labels", "Quaternions"}),
        ("y", lambda text: "3", {"Labels", "Framing"}),
        ("id", lambda text: "4", {"Rows", "Files"}),
        ("img2", lambda text: "sample_00006.png", {"Files", "Depth"}),
    ],
)
def test_one_wrong_value_is_found(copy, column, change, failed):
    table = rows(copy)
    table[5][column] = change(table[5][column])
    save(copy, table)
    assert findings(copy, "fail").keys() == failed
    assert verify(copy).wrong_ids == ([5] if "Labels" in failed else [])


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda path: path.unlink(), "is missing"),
        (lambda path: path.write_bytes(path.read_bytes()[:900]), "is damaged"),
        (lambda path: cv2.imwrite(str(path), np.zeros((24, 32), np.uint16)), "is 32 x 24"),
        (lambda path: cv2.imwrite(str(path), np.zeros((240, 320), np.uint8)), "is not 16-bit"),
    ],
)
def test_one_bad_image_is_found(copy, damage, words):
    damage(copy / "cam2_depth/sample_00009.png")
    result = parol6("verify", copy)
    assert result.returncode == 1
    assert f"cam2_depth/sample_00009.png {words}" in result.stdout


def test_masks_of_other_poses_are_found(copy):
    for camera in (1, 2, 3):
        masks = copy / f"cam{camera}_mask"
        shutil.copy(masks / "sample_00001.png", masks / "sample_00002.png")
    assert "id 2" in findings(copy, "fail")["Masks"]


def test_empty_depth_and_a_changed_camera_file_are_found(copy):
    cv2.imwrite(str(copy / "cam1_depth/sample_00004.png"), np.zeros((240, 320), np.uint16))
    (copy / "cam2.yaml").write_text((copy / "cam2.yaml").read_text().replace("277.", "500."))
    failed = findings(copy, "fail")
    assert "id 4" in failed["Depth"]
    assert "cam2.yaml differs" in failed["Cameras"]


def test_the_report_cannot_replace_the_table(copy):
    assert_refused(parol6("verify", copy, "--report", copy / "datos_completos.csv"), ".html")
    assert len(rows(copy)) == 12


def test_missing_rows_fail_unless_the_run_is_unfinished(copy):
    save(copy, rows(copy)[:8])
    assert findings(copy, "fail").keys() == {"Rows"}
    manifest = yaml.safe_load((copy / "manifest.yaml").read_text())
    manifest["counts"]["samples"] = 0
    (copy / "manifest.yaml").write_text(yaml.safe_dump(manifest))
    assert not findings(copy, "fail")
    assert "Unfinished: 8 of 12" in findings(copy, "note")["Rows"]


def test_what_was_not_promised_is_only_reported(tmp_path):
    narrow = {"cameras": [{"hfov_deg": 15}], "limits_rad": {"j5": [-2.1, 2.1]}}
    generate(tmp_path, narrow, samples=30)
    assert not findings(tmp_path, "fail")
    assert findings(tmp_path, "note").keys() == {"Reach", "Framing"}


def test_the_published_methods_wrong_labels_are_found(tmp_path, description):
    published.generate(description, tmp_path, samples=30, seed=1)
    client, arm, joints = published.load_scene(description)
    in_floor = []
    for row in rows(tmp_path):
        for number, joint in enumerate(joints, start=1):
            client.resetJointState(arm, joint, float(row[f"j{number}"]))
        if any(client.getClosestPoints(arm, 0, 0.0, joint) for joint in joints):
            in_floor.append(int(row["id"]))
    result = verify(tmp_path)
    assert result.wrong_ids == in_floor != []
    assert result.verdict == "Failed: labels."


def test_rounding_to_four_decimals_is_no_fault_but_half_a_millimetre_is(copy):
    (copy / "manifest.yaml").unlink()
    table = [
        {key: value if key[0] == "i" else f"{float(value):.4f}" for key, value in row.items()}
        for row in rows(copy)
    ]
    table[3]["z"] = f"{float(table[3]['z']) + 0.0005:.4f}"
    save(copy, table)
    assert findings(copy, "fail").keys() == {"Labels"}
    assert verify(copy).wrong_ids == [3]


def test_what_is_not_a_dataset_is_refused(tmp_path, copy):
    assert_refused(parol6("verify", tmp_path), "datos_completos.csv")
    (copy / "manifest.yaml").write_text("format: 99")
    assert_refused(parol6("verify", copy), "later release")
    assert not list(tmp_path.rglob("report.html"))
