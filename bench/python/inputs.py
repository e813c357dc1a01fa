"""The benchmark's videos. Each frame shows its own number as bars, so that it can be checked."""

import itertools
import os
import subprocess
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

BITS = 8
GOP = 60
SHORT_FRAMES = 120
BAR_ROWS = 12  # the bars fill one in so many rows, from the top
BLACK, WHITE, NEUTRAL = 16, 235, 128

Size = tuple[int, int]


@dataclass(frozen=True)
class Scale:
    """How large the jobs are."""

    files: int = 200
    short: Size = (1280, 720)
    mixed: tuple[Size, ...] = ((640, 360), (854, 480), (1280, 720), (720, 1280), (1920, 1080))
    long: Size = (1920, 1080)
    long_frames: int = 9000
    repeats: int = 20  # of the rows that time single frames


SMOKE_TEST = Scale(6, (160, 96), ((128, 72), (72, 128)), (192, 108), 240, 3)


class Video(NamedTuple):
    name: str
    size: Size
    codec: str
    is_footage: bool


def _ffmpeg(*arguments: object, input: bytes | None = None) -> bytes:
    command = ["ffmpeg", "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, input=input, stdout=subprocess.PIPE, check=True).stdout


def _pictures(video: Video, footage: Path | None) -> Iterator[npt.NDArray[np.uint8]]:
    """I420, endlessly: FFmpeg's test pattern, or the footage forwards and backwards."""
    width, height = video.size
    source: Sequence[object] = ("-f", "lavfi", "-i", f"testsrc2=s={width}x{height}:r=30")
    if video.is_footage and footage:
        source = ("-i", footage, "-vf", f"scale={width}:{height}")
    raw = _ffmpeg(*source, "-frames:v", SHORT_FRAMES, "-pix_fmt", "yuv420p", "-f", "rawvideo", "-")
    frames = np.frombuffer(raw, np.uint8).reshape(-1, width * height * 3 // 2)
    return itertools.cycle([*frames, *frames[-2:0:-1]])


def _numbered(picture: npt.NDArray[np.uint8], size: Size, number: int) -> bytes:
    width, height = size
    rows, frame = height // BAR_ROWS, picture.copy()
    bits = number >> (np.arange(width) * BITS // width) & 1
    frame[: width * height].reshape(height, width)[:rows] = np.where(bits, WHITE, BLACK)
    frame[width * height :].reshape(2, height // 2, width // 2)[:, : rows // 2 + 1] = NEUTRAL
    return frame.tobytes()


def _encode(video: Video, footage: Path | None, path: Path) -> None:
    pictures = itertools.islice(_pictures(video, footage), SHORT_FRAMES)
    raw = b"".join(_numbered(picture, video.size, i) for i, picture in enumerate(pictures))
    encoder = {
        "h264": "libx264 -preset veryfast -sc_threshold 0",
        "hevc": "libx265 -preset ultrafast -x265-params log-level=error:scenecut=0",
    }[video.codec]
    options = f"-c:v {encoder} -g {GOP} -colorspace bt709 -color_range tv -f mp4"
    source = f"-f rawvideo -pix_fmt yuv420p -s {video.size[0]}x{video.size[1]} -r 30 -i -"
    _ffmpeg(*source.split(), *options.split(), path.with_suffix(".part"), input=raw)
    path.with_suffix(".part").rename(path)


class Inputs:
    """The paths of the videos in a folder."""

    def __init__(self, folder: Path, scale: Scale) -> None:
        self._folder, self._scale = folder, scale
        self._short = Video("pattern", scale.short, "h264", False)
        self._loop = Video("pattern", scale.long, "h264", False)
        self._mixed = [
            Video("footage", size, codec, True)
            for size in scale.mixed
            for codec in ("h264", "hevc")
        ]

        self.short = [folder / f"short-{i}.mp4" for i in range(scale.files)]
        self.mixed = [folder / f"mixed-{i}.mp4" for i in range(scale.files)]
        self.long = folder / f"long-{scale.long_frames}.mp4"

    def prepare(self, footage: Path | None) -> None:
        """Encodes what the folder lacks. The many short files are links to a few."""

        def path_of(video: Video) -> Path:
            width, height = video.size
            return self._folder / f"{video.name}-{width}x{height}-{video.codec}.mp4"

        def encode(video: Video) -> None:
            if video.is_footage and not (footage and footage.exists()):
                raise SystemExit(f"{path_of(video)} is made from real video; give --footage")
            _encode(video, footage, path_of(video))

        self._folder.mkdir(parents=True, exist_ok=True)
        videos = [self._short, self._loop, *self._mixed]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(encode, [video for video in videos if not path_of(video).exists()]))

        sources = [
            *[self._short] * len(self.short),
            *itertools.islice(itertools.cycle(self._mixed), len(self.mixed)),
        ]
        for link, video in zip([*self.short, *self.mixed], sources, strict=True):
            link.unlink(missing_ok=True)
            link.symlink_to(path_of(video).name)
        if not self.long.exists():
            loops = self._scale.long_frames // SHORT_FRAMES - 1
            _ffmpeg("-stream_loop", loops, "-i", path_of(self._loop), "-c", "copy", self.long)


def bar_samples(picture: Any) -> Any:
    """A view of one pixel of each bar, of any library's ... x height x width x 3."""
    height, width = picture.shape[-3:-1]
    step = width // BITS
    return picture[..., height // BAR_ROWS // 2, step // 2 : step * BITS : step, 0]


def numbers_of(samples: npt.NDArray[Any]) -> list[int]:
    """The frame numbers that those samples show, modulo SHORT_FRAMES."""
    bits = samples > (0.5 if samples.dtype.kind == "f" else NEUTRAL)
    return [int(number) for number in np.ravel(bits @ (1 << np.arange(BITS)))]
