"""bench/python, as far as it runs without the peers."""

import importlib
import json
import sys

import numpy as np
import pytest
from support import ROOT, ffmpeg, run

BENCH = ROOT / "bench/python"


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(BENCH)
    return importlib.import_module


def test_every_job_runs_on_checked_frames(clip, tmp_path, bench):
    if b"libx265" not in ffmpeg("-encoders"):
        pytest.skip("ffmpeg has no libx265")
    options = ["--inputs", tmp_path, "--footage", clip, "--json", tmp_path / "results.json"]
    run(
        [sys.executable, BENCH / "compare.py", "--smoke-test", "--libraries", "frameweir", *options]
    )

    measured = json.loads((tmp_path / "results.json").read_text())["measurements"]
    assert [each["name"] for each in measured] == [
        f"{row.name}-frameweir" for row in bench("report").ROWS
    ]
    assert all(each["value"] > 0 for each in measured)


def test_a_neighbouring_frame_fails_the_check(bench):
    five = np.array([255, 0, 255, 0, 0, 0, 0, 0], np.uint8)
    bench("jobs").check_numbers([five], [125])
    with pytest.raises(RuntimeError, match="1 of 2 frames"):
        bench("jobs").check_numbers([five, five], [5, 6])


def test_a_row_stands_beside_the_better_peer_and_keeps_the_others(tmp_path, bench):
    module, result = bench("report"), bench("jobs").Result
    grey, path = np.full((4, 4, 3), 100, np.uint8), tmp_path / "gpu.json"
    old = {"name": "stitch-kernel", "commit": "old"}
    path.write_text(json.dumps({"commit": "old", "rows": [old, {"name": "time"}]}))

    report = module.Report("new", "a GPU")
    results = {"frameweir": result(10, grey), "torchcodec": result(30, grey + 3)}
    results["pynvvideocodec"] = result(25, grey)
    report.add(module.Row("time", "ms", 2), results)
    report.add(module.Row("rate", "clips/s", 2), results)
    report.save(path)

    label = {"ours": 10, "commit": "new", "hardware": "a GPU"}
    assert json.loads(path.read_text())["rows"] == [
        old,
        {"name": "time", "baseline": 25, "unit": "ms", "ratio": 2.5, **label},
        {"name": "rate", "baseline": 30, "unit": "clips/s", "ratio": 0.33333, **label},
    ]
    assert report.shortfalls == [
        "time has 38.6 dB, not 40",
        "rate has the ratio 0.33, not 2",
        "rate has 38.6 dB, not 40",
    ]
