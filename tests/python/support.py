"""Videos whose frames show their own numbers, and child processes."""

import os
import subprocess
import sys
from pathlib import Path

import frameweir
import numpy as np

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("FWR_TEST_BUILD", ROOT / "build"))
SHARED = Path(os.environ.get("FWR_TEST_SHARED", ROOT.parent / "shared"))
BITS = 8
TIMEOUT = 100  # seconds; only a hang reaches it


def array(tensor):
    """On any device."""
    return np.from_dlpack(tensor.cpu())


def numbered(number, size=(200, 120)):
    """RGB: the bits of the number as bars, above a red band."""
    width, height = size
    picture = np.zeros((height, width, 3), np.uint8)
    picture[:] = (255 * (number >> (np.arange(width) * BITS // width) & 1))[None, :, None]
    picture[height * 3 // 4 :] = (200, 40, 40)
    return picture


def number_of(picture):
    """Of height x width x channels, at any size."""
    if isinstance(picture, frameweir.Tensor):
        picture = array(picture)
    row = picture[len(picture) // 4, :, 0]
    half = 0.5 if picture.dtype.kind == "f" else 128
    return sum(
        int(row[(2 * bit + 1) * len(row) // (2 * BITS)] > half) << bit for bit in range(BITS)
    )


def ffmpeg(*arguments, input=None):
    command = ["ffmpeg", "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, input=input, check=True, stdout=subprocess.PIPE).stdout


def write_numbered(path, count, size=(200, 120), first=0, options=("-g", "12")):
    frames = b"".join(numbered(first + i, size).tobytes() for i in range(count))
    raw = ("-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{size[0]}x{size[1]}", "-r", "25")
    x264 = ("-c:v", "libx264", "-preset", "veryfast", "-pix_fmt", "yuv420p")
    ffmpeg(*raw, "-i", "-", *x264, *options, path, input=frames)
    return path


def decode_with_ffmpeg(path, size):
    raw = ffmpeg("-i", path, "-f", "rawvideo", "-pix_fmt", "rgb24", "-")
    return np.frombuffer(raw, np.uint8).reshape(-1, size[1], size[0], 3)


def psnr(a, b):
    return 10 * np.log10(255**2 / max(np.mean((a.astype(float) - b) ** 2), 1e-9))


def python_command(code, *arguments):
    preamble = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})\n"
    return [sys.executable, "-c", preamble + code, *map(str, arguments)]


def run(command, env=None):
    """The command must succeed."""
    result = subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
        env={**os.environ, **(env or {})},
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result
