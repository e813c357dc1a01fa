"""`frameweir check` on Python programs, over a mock of the driver."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import BUILD, TIMEOUT

# PyDLL keeps the GIL during a call, as an extension does that has not released it.
PROGRAM = """import ctypes, sys, threading, time
cuda = getattr(ctypes, sys.argv[1])("libcuda.so.1")
entered, stream = threading.Event(), ctypes.c_void_p()

@ctypes.CFUNCTYPE(None, ctypes.c_void_p)
def on_frame(_):
    entered.set()
    time.sleep(1)

def train():
    cuda.cuLaunchHostFunc(stream, on_frame, None)
    entered.wait()
    cuda.cuStreamSynchronize(stream)

cuda.cuInit(0)
cuda.cuStreamCreate(ctypes.byref(stream), 1)
train()
"""
TOOLS = Path(sys.executable).parent


@pytest.fixture
def check(tmp_path):
    mock = BUILD / "tests/check_mock_cuda"
    if not (mock / "libcuda.so.1").exists():
        pytest.skip(f"{mock} has no mock of the driver")
    program, report = tmp_path / "train.py", tmp_path / "report.json"
    program.write_text(PROGRAM)

    def run(library, path):
        command = [sys.executable, "-m", "frameweir", "check", "--json", report, "--"]
        libraries = f"{mock}:{os.environ.get('LD_LIBRARY_PATH', '')}"
        result = subprocess.run(
            [*command, sys.executable, program, library],
            env={**os.environ, "LD_LIBRARY_PATH": libraries, "PATH": str(path)},
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
        )
        return result, json.loads(report.read_text())

    return run


def test_a_hang_on_the_gil_is_a_proven_deadlock(check, tmp_path):
    result, report = check("PyDLL", tmp_path)
    assert result.returncode == 3, result.stderr
    assert "it holds the GIL\n" in result.stderr and "waits for the GIL" in result.stderr
    assert "remedy: release the GIL before calling cuStreamSynchronize" in result.stderr
    assert "_PyRuntime" not in result.stderr and "in Python" not in result.stderr
    assert [(each["proven"], each["kinds"]) for each in report["deadlocks"]] == [(True, ["gil"])]


def test_py_spy_gives_the_python_lines(check):
    if not (TOOLS / "py-spy").exists():
        pytest.skip("py-spy is not installed")
    result, report = check("PyDLL", TOOLS)
    assert "in Python at train.py:13 (train), called from train.py:17 (<module>)" in result.stderr
    places = [party["python"] for party in report["deadlocks"][0]["cycle"]]
    assert [(place["function"], place["line"]) for place in places] == [
        ("train", 13),
        ("on_frame", 8),
    ]


def test_a_program_that_releases_the_gil_is_left_alone(check):
    result, report = check("CDLL", TOOLS)
    assert (result.returncode, report["deadlocks"], report["hazards"]) == (0, [], [])
