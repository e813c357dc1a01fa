"""Fixtures. The tests use the default device, so on a machine with a GPU they run on that."""

import os

import frameweir
import pytest
from support import BUILD, SHARED, write_numbered


def pytest_report_header():
    return f"frameweir: {frameweir.__file__}, on {frameweir.get_device()}"


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("clips")


@pytest.fixture(scope="session")
def clip(folder):
    """60 frames of 200x120 at 25 frames/s, with B-frames. Its RGB rows have padding in a pool."""
    return write_numbered(folder / "clip.mp4", 60)


@pytest.fixture(scope="session")
def other_clip(folder):
    """The numbers 100 to 129, at 320x240."""
    return write_numbered(folder / "other.mkv", 30, (320, 240), first=100)


@pytest.fixture
def sample():
    def find(name):
        path = SHARED / "samples" / name
        if not path.exists():
            pytest.skip(f"{path} is absent")
        return path

    return find


@pytest.fixture
def fake_driver():
    """The environment in which a child process has the fake CUDA driver."""
    folder = BUILD / "tests/fake"
    if not (folder / "libcuda.so.1").exists():
        pytest.skip(f"{folder} has no fake driver")
    return {"LD_LIBRARY_PATH": f"{folder}:{os.environ.get('LD_LIBRARY_PATH', '')}"}


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def gpu():
    if frameweir.get_device().id == "cpu":
        pytest.skip("there is no GPU")
    return frameweir.get_device()
