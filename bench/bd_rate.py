#!/usr/bin/env python3
"""bd_rate.py FRAMEWEIR CLIP...: the compression of h264_cuda against x264 superfast.

Prints a Markdown table with a row for each clip. A negative BD-rate means fewer bits at equal PSNR.
The PSNR "with chroma" weighs Y, Cb and Cr as 6, 1 and 1.
"""
import math
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

QPS = (15, 19, 24, 30)
DEFAULT = QPS.index(19)
MAX_FRAMES = 300
ENCODERS = ("h264_cuda", "libx264")


class Point(NamedTuple):
    bitrate: float
    luma: float
    with_chroma: float


def run(*command: str | Path) -> str:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                          check=False)
    if done.returncode:
        sys.exit(f"{command[0]} failed: {done.stderr}")
    return done.stdout + done.stderr


def encode(frameweir: str, source: Path, settings: list[tuple[str, str]]) -> list[Path]:
    """One job, with an output for each encoder and option."""
    outputs = [source.with_name(f"{encoder}-{option}.mp4") for encoder, option in settings]
    arguments: list[str | Path] = []
    for n, ((encoder, option), output) in enumerate(zip(settings, outputs, strict=True), 1):
        arguments += ["-o", output, "--codec", f"{n}={encoder}", "--codec-option", f"{n}={option}"]
    run(frameweir, "run", source, *arguments)
    return outputs


def bitrate_of(video: Path) -> float:
    return float(run("ffprobe", "-v", "error", "-select_streams", "v", "-show_entries",
                     "stream=bit_rate", "-of", "default=nw=1:nk=1", video))


def measure(video: Path, source: Path) -> Point:
    log = run("ffmpeg", "-r", "25", "-i", video, "-r", "25", "-i", source, "-lavfi", "psnr", "-f",
              "null", "-")
    y, u, v = map(float, re.findall(r"PSNR y:(\S+) u:(\S+) v:(\S+)", log)[0])
    return Point(bitrate_of(video), y, (6 * y + u + v) / 8)


def log_rate_at(curve: list[tuple[float, float]], psnr: float) -> float:
    (p0, r0), (p1, r1) = next(((a, b) for a, b in pairwise(curve) if psnr <= b[0]), curve[-2:])
    return math.log(r0) + (psnr - p0) / (p1 - p0) * math.log(r1 / r0)


def bd_rate(ours: list[tuple[float, float]], theirs: list[tuple[float, float]]) -> float:
    """In percent, from curves of (PSNR, bitrate), over the range of PSNR that both cover."""
    ours, theirs = sorted(ours), sorted(theirs)
    low, high = max(ours[0][0], theirs[0][0]), min(ours[-1][0], theirs[-1][0])
    samples = [low + (high - low) * (i + 0.5) / 100 for i in range(100)]
    mean = sum(log_rate_at(ours, p) - log_rate_at(theirs, p) for p in samples) / len(samples)
    return 100 * math.expm1(mean)


def compare(frameweir: str, clip: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "source.mkv")
        run("ffmpeg", "-i", clip, "-map", "0:v:0", "-frames:v", str(MAX_FRAMES), "-vf",
            "scale=out_range=tv,format=yuv420p", "-c:v", "ffvhuff", source)
        videos = encode(frameweir, source, [(e, f"qp={qp}") for e in ENCODERS for qp in QPS])
        points = [measure(video, source) for video in videos]
        ours, theirs = points[:len(QPS)], points[len(QPS):]

        targets = [round(theirs[i].bitrate) for i in (DEFAULT, -1)]
        videos = encode(frameweir, source, [(ENCODERS[0], f"b={target}") for target in targets])
        errors = ", ".join(f"{100 * (bitrate_of(video) / target - 1):+.1f}%"
                           for video, target in zip(videos, targets, strict=True))

    luma = bd_rate([(p.luma, p.bitrate) for p in ours], [(p.luma, p.bitrate) for p in theirs])
    both = bd_rate([(p.with_chroma, p.bitrate) for p in ours],
                   [(p.with_chroma, p.bitrate) for p in theirs])
    own, other = ours[DEFAULT], theirs[DEFAULT]
    return (f"| {Path(clip).name} | {both:+.1f}% | {luma:+.1f}% | {own.luma - other.luma:+.2f} dB "
            f"| {100 * (own.bitrate / other.bitrate - 1):+.0f}% | {errors} |")


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    print("| Clip | BD-rate with chroma | Of luma alone | Default's luma PSNR | Default's size "
          "| Error of two set bitrates |\n" + "| --- " * 6 + "|")
    with ThreadPoolExecutor() as pool:
        for row in pool.map(lambda clip: compare(sys.argv[1], clip), sys.argv[2:]):
            print(row, flush=True)


if __name__ == "__main__":
    main()
