"""Compares the libraries' results, and merges them into a file such as bench/results/gpu.json."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jobs import Pixels, Result

OURS, REFERENCE = "frameweir", "torchcodec"
MIN_PSNR = 40


class Row(NamedTuple):
    name: str
    unit: str
    target: float
    """For the ratio to the better peer."""


# In the order in which they run.
ROWS = [
    Row("cold-open", "ms", 1),
    Row("open-first-frame", "ms", 2),
    Row("decode-long", "frames/s", 1.4),
    Row("random-frame", "ms", 2),
    Row("load-clips", "clips/s", 2),
    Row("load-clips-mixed", "clips/s", 2),
]

Entry = dict[str, Any]


def psnr(a: Pixels, b: Pixels) -> float:
    """Of the worst picture, and at most 100 dB."""
    errors = np.mean((a.astype(np.float32) - b) ** 2, axis=(-3, -2, -1))
    return 10 * math.log10(255**2 / max(float(np.max(errors)), 255**2 / 1e10))


def _rounded(value: float) -> float:
    return float(f"{value:.5g}")


class Report:
    def __init__(self, commit: str, hardware: str) -> None:
        self.label = {"commit": commit, "hardware": hardware}
        self.entries: dict[str, list[Entry]] = {"rows": [], "measurements": []}
        self.shortfalls: list[str] = []

    def add(self, row: Row, results: dict[str, Result]) -> str:
        """Takes the results of the libraries that have one, and sums them up in a line."""
        values = {name: result.value for name, result in results.items()}
        line = ", ".join(f"{name} {value:.1f}" for name, value in values.items())
        line = f"{row.name}: {line} {row.unit}"
        for name, value in values.items():
            self._measure(f"{row.name}-{name}", value, row.unit)

        ours = values.pop(OURS, None)
        if ours is None or not values:
            return line
        is_time = row.unit == "ms"
        best = min(values.values()) if is_time else max(values.values())
        ratio = best / ours if is_time else ours / best
        figures = {"ours": _rounded(ours), "baseline": _rounded(best), "unit": row.unit}
        self.entries["rows"].append({"name": row.name, **figures, "ratio": _rounded(ratio)})
        line += f"; ratio {ratio:.2f}"
        if ratio < row.target:
            self.shortfalls.append(f"{row.name} has the ratio {ratio:.2f}, not {row.target}")

        if REFERENCE in results:
            decibels = psnr(results[OURS].pictures, results[REFERENCE].pictures)
            self._measure(f"{row.name}-psnr", decibels, "dB")
            line += f"; {decibels:.1f} dB against {REFERENCE}"
            if decibels < MIN_PSNR:
                self.shortfalls.append(f"{row.name} has {decibels:.1f} dB, not {MIN_PSNR}")
        return line

    def save(self, path: Path) -> None:
        """Entries of other names stay, with the commit and the hardware that they had."""
        whole: Entry = json.loads(path.read_text()) if path.exists() else dict(self.label)
        for kind, entries in self.entries.items():
            by_name = {entry["name"]: entry for entry in whole.get(kind, [])}
            by_name |= {entry["name"]: entry | self.label for entry in entries}
            whole[kind] = list(by_name.values())
        path.write_text(json.dumps(whole, indent=2) + "\n")

    def _measure(self, name: str, value: float, unit: str) -> None:
        self.entries["measurements"].append({"name": name, "value": _rounded(value), "unit": unit})
