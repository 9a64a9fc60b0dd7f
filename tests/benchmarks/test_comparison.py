import json
import os
import sys
from xml.etree import ElementTree

import charts
import compare
import measure
import memory
import numpy as np
import pytest
import report
from peers import audio
from saved import Group


def read(*groups):
    return {group: group.runs() for group in groups}


def rows(table):
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]


@pytest.fixture
def calls(tmp_path):
    return Group(tmp_path, "base", "calls", 2)


def test_the_ratio_is_of_medians_and_to_the_fastest_setting_of_any_peer(calls, save):
    for speed, wrong in (60, 1), (20, 5), (61, 1):
        save(calls, "earmark", speed, wrong)
    for speed in 10, 90, 11:
        save(calls, "faster-whisper+batched", speed)
    save(calls, "openvino", 5)
    save(calls, "openvino+vad", 20, wrong=2)

    assert rows(report.against_the_fastest(read(calls))) == [
        ["base", "calls", "openvino+vad", "20.0", "60.0", "3.00", "20.0%", "10.0%"]
    ]
    assert rows(report.every_run(read(calls)))[0][2:6] == ["earmark", "3", "60.0", "20.0–61.0"]


def test_there_is_no_ratio_until_both_sides_have_run(calls, save):
    save(calls, "openvino", 5)
    save(calls, "whisper.cpp", 4)
    assert report.against_the_fastest(read(calls)) == ""


def test_turns_are_interleaved_and_a_stopped_comparison_goes_on(calls, save):
    def take(count):
        taken = []
        for _, (group, name) in zip(range(count), compare.missing_turns(wanted, 3), strict=False):
            save(group, name, 10)
            taken.append(name)
        return taken

    wanted = {calls: ["earmark", "openvino"]}
    assert take(3) == ["earmark", "openvino", "earmark"]
    assert take(9) == ["openvino", "earmark", "openvino"]
    assert take(9) == []


def test_runs_on_other_files_are_not_mixed_in(calls, save, tmp_path):
    save(calls, "earmark", 10)
    (tmp_path / "other.wav").touch()
    manifest = tmp_path / "calls.jsonl"
    manifest.write_text(json.dumps({"audio": "other.wav", "text": "hello"}))
    with pytest.raises(SystemExit, match="other files"):
        compare.check_same_files(calls, manifest)


def test_scaling_is_measured_from_the_fewest_cores(tmp_path, save):
    two, eight = (Group(tmp_path, "base", "long", cores) for cores in (2, 8))
    save(two, "earmark", 10)
    save(eight, "earmark", 30)
    assert rows(report.scaling(read(two, eight)))[1][2:6] == ["8", "30.0", "3.00", "75%"]


@pytest.mark.parametrize("models", [1, 4])
def test_a_dearer_and_better_model_is_drawn_to_the_right_and_lower(tmp_path, save, models):
    groups = [Group(tmp_path, f"model<{n}>", "calls", 2) for n in range(models)]
    for n, group in enumerate(groups):
        save(group, "earmark", 120 / 4**n, wrong=3 - n)

    picture = ElementTree.fromstring(charts.errors_against_cost(read(*groups)))

    for axis, size in zip(("cx", "cy"), picture.get("viewBox").split()[2:], strict=True):
        places = [int(dot.get(axis)) for dot in picture.findall("{*}circle")]
        assert len(set(places)) == models
        assert [0, *places, int(size)] == sorted([0, *places, int(size)])
    assert rows(report.costs(read(*groups)))[0] == ["model<0>", "calls", "1.0", "30.0%"]


def test_the_speed_chart_has_one_bar_for_each_peer(calls, save):
    for run, speed in ("earmark", 40), ("openvino", 5), ("openvino+vad", 10):
        save(calls, run, speed)
    _, ours, theirs = ElementTree.fromstring(charts.speeds(read(calls))).findall("{*}rect")
    assert int(ours.get("width")) == 4 * int(theirs.get("width"))


def test_a_command_is_held_to_the_cores_it_is_given():
    program = "import os; print(*os.sched_getaffinity(0))"
    _, output = measure.measure([sys.executable, "-c", program], cores=1)
    assert output.split() == [str(min(os.sched_getaffinity(0)))]


def test_memory_peaks_show_in_the_part_of_the_run_where_they_fell():
    samples = [[1, 2]] * 24 + [[3, 9]]
    assert memory.peaks(samples) == [(3, 2)] * 9 + [(12, 9)]


def test_a_recording_is_repeated_to_the_length_asked_for(tmp_path):
    sides = np.random.default_rng(0).integers(-9999, 9999, (2, 7000)) / 32768
    memory.repeat(tmp_path / "long.wav", sides, minutes=1.5 / 60)
    expected = np.tile(sides, 4)[:, :24000]
    assert np.array_equal(audio.decode(tmp_path / "long.wav", stereo=True), expected)
