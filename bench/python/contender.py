"""What the benchmark asks of each library, and what the two peers share."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from inputs import GOP

Array: TypeAlias = Any
"""A tensor of PyTorch on the GPU; for frameweir without PyTorch, an array of NumPy."""
Clip: TypeAlias = tuple[Path, list[int]]
Visit: TypeAlias = Callable[[int, Array], None]

SIDE, BATCH = 224, 8

# Two decoders keep each of an H200's seven engines busy on short clips, and one on a long file.
CLIP_THREADS, LONG_THREADS = 14, 7
FRAMES_AT_ONCE = 20


class Contender(Protocol):
    def open(self, path: Path) -> AbstractContextManager[Callable[[int], Array]]:
        """Gives frames by their index, as uint8 height x width x 3."""

    def load_clips(self, clips: Sequence[Clip]) -> Iterable[Array]:
        """In order, as float32 BATCH x frames x 3 x SIDE x SIDE, from 0 to 1 and antialiased."""

    def decode(self, path: Path, frames: int, visit: Visit) -> None:
        """Visits every frame with its index, in any order and on any thread."""


class TorchThreads:
    """Threads that each have a CUDA stream, on which a peer decodes and PyTorch resizes."""

    def __init__(self) -> None:
        import torch

        self.local = threading.local()
        self._torch = torch
        self._pool = ThreadPoolExecutor(CLIP_THREADS, initializer=self._begin_thread)

    def _begin_thread(self) -> None:
        self._torch.cuda.set_device(0)
        self._torch.cuda.set_stream(self._torch.cuda.Stream())

    def load_clips(self, clips: Sequence[Clip], read: Callable[[Clip], Array]) -> Iterator[Array]:
        """`read` gives uint8 frames x height x width x 3."""
        torch = self._torch

        def load(clip: Clip) -> Array:
            frames = read(clip).permute(0, 3, 1, 2).float()
            small = torch.nn.functional.interpolate(
                frames, (SIDE, SIDE), mode="bilinear", antialias=True
            ).div_(255)
            torch.cuda.current_stream().synchronize()
            small.record_stream(torch.cuda.default_stream())
            return small

        loaded = self._pool.map(load, clips)
        for first in range(0, len(clips), BATCH):
            yield torch.stack([next(loaded) for _ in clips[first : first + BATCH]])

    def cut(self, frames: int, decode: Callable[[range], None]) -> None:
        """Cuts a file at keyframes, into a part for each thread."""
        size = -(-frames // (GOP * LONG_THREADS)) * GOP

        def run(first: int) -> None:
            decode(range(first, min(first + size, frames)))
            self._torch.cuda.current_stream().synchronize()

        list(self._pool.map(run, range(0, frames, size)))
