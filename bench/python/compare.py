"""Measures frameweir beside PyNvVideoCodec and torchcodec, from Python and into PyTorch.

Each library has a process of its own, and they take turns at each job. The status is 1 if one of
them fails or gives a wrong frame, and 4 if a ratio or the PSNR falls short of its target.
"""

import argparse
import multiprocessing
import os
import re
import subprocess
import sys
from pathlib import Path

import frameweir
from inputs import SMOKE_TEST, Inputs, Scale
from jobs import Result, serve
from report import OURS, ROWS, Report

ROOT = Path(__file__).resolve().parents[2]
LIBRARIES = [OURS, "pynvvideocodec", "torchcodec"]
JOB_SECONDS = 120
FAILED, FELL_SHORT = 1, 4


class Worker:
    def __init__(self, name: str, folder: Path, scale: Scale) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(
            target=serve, args=(name, folder, scale, theirs), daemon=True
        )
        self._process.start()
        theirs.close()

    def answer(self) -> Result | str:
        try:
            if self._connection.poll(JOB_SECONDS):
                answer: Result | str = self._connection.recv()
                return answer
            self.end()
            return f"it took over {JOB_SECONDS} s"
        except (EOFError, OSError):
            return "its process has ended"

    def run(self, job: str) -> Result | str:
        try:
            self._connection.send(job)
        except OSError:
            return "its process has ended"
        return self.answer()

    def end(self) -> None:
        """Closing its decoders one by one would take many seconds."""
        self._process.kill()


def describe_hardware() -> str:
    """As frameweir-bench does."""
    device = frameweir.get_device()
    gpu = "" if device.id == "cpu" else f"{device.name}, {device.copy_engines} copy engines; "
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{gpu}{model[1] if model else os.uname().machine}, {len(os.sched_getaffinity(0))} cores"


def describe_commit() -> str:
    git = subprocess.run("git rev-parse HEAD", shell=True, cwd=ROOT, capture_output=True, text=True)
    return git.stdout.strip() or "unknown"


def parse_arguments() -> argparse.Namespace:
    names = [row.name for row in ROWS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="*", choices=names, default=names)
    parser.add_argument("--libraries", nargs="*", choices=LIBRARIES, default=LIBRARIES)
    parser.add_argument("--json", type=Path, help="the results to add to, or to create")
    parser.add_argument("--commit", help="for those results; default: the checkout's")
    parser.add_argument(
        "--inputs",
        type=Path,
        default=ROOT / "build/bench-python",
        help="where the videos are kept; making them needs ffmpeg with x264 and x265",
    )
    parser.add_argument(
        "--footage",
        type=Path,
        default=ROOT.parent / "shared/samples/forest/dual.mp4",
        help="a real video, from which those of load-clips-mixed are made",
    )
    parser.add_argument(
        "--smoke-test", action="store_true", help="tiny jobs, whose times mean nothing"
    )
    return parser.parse_args()


def main() -> int:
    options = parse_arguments()
    scale = SMOKE_TEST if options.smoke_test else Scale()
    workers = {name: Worker(name, options.inputs, scale) for name in options.libraries}
    Inputs(options.inputs, scale).prepare(options.footage)
    report = Report(options.commit or describe_commit(), describe_hardware())
    for worker in workers.values():
        worker.answer()

    failed = False
    for row in (row for row in ROWS if row.name in options.rows):
        results = {}
        for name, worker in workers.items():
            answer = worker.run(row.name)
            if isinstance(answer, str):
                print(f"{row.name}: {name} FAILED: {answer}", flush=True)
                failed = True
            else:
                results[name] = answer
        print(report.add(row, results), flush=True)
        if options.json:
            report.save(options.json)

    for worker in workers.values():
        worker.end()
    for shortfall in report.shortfalls:
        print(f"short: {shortfall}")
    return FAILED if failed else FELL_SHORT if report.shortfalls else 0


if __name__ == "__main__":
    sys.exit(main())
