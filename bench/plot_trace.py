#!/usr/bin/env python3
"""Draws the last frames of a pipeline's trace as an SVG, with a row for each lane."""

import argparse
import json
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path

WIDTH, LEFT, RIGHT, TOP, ROW, AXIS = 880, 90, 20, 14, 40, 44
COLORS = ("#0072b2", "#d55e00", "#009e73", "#a0508c")
DRAINING = 8  # the last frames of a run, which have the bus to themselves


@dataclass(frozen=True)
class Step:
    lane: str
    job: int
    begin: float  # milliseconds
    end: float


def read_steps(path: Path) -> list[Step]:
    events = json.loads(path.read_text(encoding="utf-8"))["traceEvents"]
    steps = [
        Step(e["cat"], e["args"]["job"], e["ts"] / 1e3, (e["ts"] + e["dur"]) / 1e3)
        for e in events
        if e["ph"] == "X"
    ]
    return sorted(steps, key=lambda step: step.begin)


def text(x: float, y: float, words: str, anchor: str = "middle", fill: str = "#222") -> str:
    attributes = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="{fill}"'
    return f"<text {attributes}>{escape(words)}</text>"


def draw(steps: list[Step], frames: int) -> str:
    lanes = list(dict.fromkeys(step.lane for step in steps))
    starts: dict[int, float] = {}
    for step in steps:
        starts.setdefault(step.job, step.begin)
    if len(starts) <= frames + DRAINING:
        raise ValueError(f"it has {len(starts)} frames, and needs more than {frames + DRAINING}")

    numbers = {job: number for number, job in enumerate(starts)}
    times = list(starts.values())
    begin, end = times[-1 - DRAINING - frames], times[-1 - DRAINING]
    bottom = TOP + ROW * len(lanes)

    def x_of(time: float) -> float:
        return LEFT + (WIDTH - LEFT - RIGHT) * min(max((time - begin) / (end - begin), 0), 1)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + AXIS}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        text((LEFT + WIDTH) / 2, bottom + 36, "milliseconds; each frame keeps its colour"),
    ]
    for tick in range(0, int(end - begin) + 1, max(1, round((end - begin) / 10))):
        x = x_of(begin + tick)
        parts.append(f'<path d="M{x:.1f} {TOP}V{bottom}" stroke="#ddd"/>')
        parts.append(text(x, bottom + 16, str(tick)))
    for row, lane in enumerate(lanes):
        parts.append(text(LEFT - 10, TOP + ROW * row + 24, lane, "end"))

    for step in steps:
        if step.end <= begin or step.begin >= end:
            continue
        x, y = x_of(step.begin), TOP + ROW * lanes.index(step.lane)
        width, number = x_of(step.end) - x, numbers[step.job]
        parts.append(
            f'<rect x="{x:.1f}" y="{y + 5}" width="{max(width, 1):.1f}" height="{ROW - 10}" '
            f'fill="{COLORS[number % len(COLORS)]}"/>'
        )
        if width > 30:
            parts.append(text(x + width / 2, y + 24, str(number), fill="#fff"))
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path, help="from --trace")
    parser.add_argument("svg", type=Path)
    parser.add_argument("--frames", type=int, default=8, choices=range(1, 65), metavar="1..64")
    arguments = parser.parse_args()

    try:
        arguments.svg.write_text(draw(read_steps(arguments.trace), arguments.frames), "utf-8")
    except (OSError, ValueError, KeyError) as error:
        sys.exit(f"plot_trace.py: cannot plot {arguments.trace}: {error}")


if __name__ == "__main__":
    main()
