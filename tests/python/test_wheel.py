"""What only the wheel promises. `.ci/run wheel` installs one, and sets FWR_TEST_WHEEL."""

import ctypes
import importlib.metadata
import os
from pathlib import Path

import frameweir
import numpy as np
import pytest
from support import array, decode_with_ffmpeg, psnr

pytestmark = pytest.mark.skipif("FWR_TEST_WHEEL" not in os.environ, reason="this is no wheel")

BUNDLED = Path(frameweir.__file__).parents[1] / "frameweir.libs"


def test_ffmpeg_is_the_bundled_one_under_the_lgpl():
    maps = Path("/proc/self/maps").read_text().splitlines()
    (library,) = {Path(line.split()[-1]) for line in maps if "libavcodec" in line}
    assert library.parent == BUNDLED

    licence = ctypes.CDLL(str(library)).avcodec_license
    licence.restype = ctypes.c_char_p
    assert licence() == b"LGPL version 2.1 or later"


def test_the_bundled_libraries_come_with_their_licences():
    folders = {file.parent.name for file in importlib.metadata.files("frameweir")}
    for name in ("ffmpeg", "libopenh264", "libdav1d", "libexif", "libzimg"):
        assert any(folder.startswith(name) for folder in folders), name


def test_openh264_keeps_the_quality_of_real_footage(sample, tmp_path):
    size, path = (960, 480), tmp_path / "out.mp4"
    with frameweir.open(sample("forest/dual.mp4"), size=size, duration=0.2) as video:
        frames = np.stack([array(frame)[..., 1] for frame in video])
    with frameweir.Writer(path, codec="libopenh264") as writer:
        for frame in frames:
            writer.write(frame)
    assert psnr(decode_with_ffmpeg(path, size)[..., 1], frames) > 38
