"""frameweir, with its defaults."""

import importlib
import importlib.util
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import frameweir
from contender import BATCH, SIDE, Array, Clip, Visit

from_dlpack = importlib.import_module(
    "torch" if importlib.util.find_spec("torch") else "numpy"
).from_dlpack


class Library:
    @contextmanager
    def open(self, path: Path) -> Iterator[Callable[[int], Array]]:
        with frameweir.open(path) as video:
            yield lambda index: from_dlpack(video[index])

    def load_clips(self, clips: Sequence[Clip]) -> Iterator[Array]:
        batches = frameweir.load_clips(clips, size=(SIDE, SIDE), batch=BATCH, dtype="float32")
        return map(from_dlpack, batches)

    def decode(self, path: Path, frames: int, visit: Visit) -> None:
        with frameweir.open(path) as video:
            for frame in video:
                visit(frame.index, from_dlpack(frame))
