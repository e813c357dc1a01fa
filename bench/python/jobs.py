"""Times one library on each job, and checks that it gave the frames that were asked for."""

import importlib
import importlib.util
import random
import statistics
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
from contender import Array, Contender
from inputs import SHORT_FRAMES, Inputs, Scale, bar_samples, numbers_of

FRAMES, STRIDE = 8, 4
CHECK_EVERY = 97  # frames of the long file

Pixels = npt.NDArray[Any]


class Result(NamedTuple):
    value: float
    pictures: Pixels
    """Some of the frames, the same ones from every library, from 0 to 255."""


def on_host(array: Array) -> Pixels:
    return np.array(array.cpu().numpy() if hasattr(array, "cpu") else array)


def check_numbers(samples: Sequence[Pixels], indices: Sequence[int]) -> None:
    shown = [number for each in samples for number in numbers_of(each)]
    wrong = sum(a != b % SHORT_FRAMES for a, b in zip(shown, indices, strict=True))
    if wrong:
        raise RuntimeError(f"{wrong} of {len(indices)} frames are not those that were asked for")


class Jobs:
    def __init__(
        self, library: Contender, inputs: Inputs, scale: Scale, synchronize: Callable[[], object]
    ) -> None:
        self._library, self._inputs, self._scale = library, inputs, scale
        self._synchronize = synchronize

    def _seconds_since(self, began: float) -> float:
        self._synchronize()
        return perf_counter() - began

    def _first_frames(self, paths: Sequence[Path]) -> Result:
        times, frames = [], []
        for path in paths:
            began = perf_counter()
            with self._library.open(path) as read:
                frame = read(0)
                times.append(self._seconds_since(began))
                frames.append(on_host(frame))
            del read, frame
        check_numbers([bar_samples(frame) for frame in frames], [0] * len(paths))
        return Result(1000 * statistics.median(times), frames[0])

    def cold_open(self) -> Result:
        """The process's first video, once CUDA has started."""
        return self._first_frames(self._inputs.short[:1])

    def open_first_frame(self) -> Result:
        return self._first_frames(self._inputs.short[1 : 1 + self._scale.repeats])

    def decode_long(self) -> Result:
        """The first file of its size, so opening includes that of the decoders."""
        count = self._scale.long_frames
        seen: list[int] = []
        kept: dict[int, Array] = {}

        def visit(index: int, frame: Array) -> None:
            seen.append(index)
            if index % CHECK_EVERY == 0:
                kept[index] = (frame if index == CHECK_EVERY else bar_samples(frame)) * 1

        began = perf_counter()
        self._library.decode(self._inputs.long, count, visit)
        seconds = self._seconds_since(began)

        if sorted(seen) != list(range(count)):
            raise RuntimeError(f"it gave {len(seen)} frames of {count}")
        picture = on_host(kept[CHECK_EVERY])
        kept[CHECK_EVERY] = bar_samples(picture)
        check_numbers([on_host(samples) for samples in kept.values()], list(kept))
        return Result(count / seconds, picture)

    def random_frame(self) -> Result:
        indices = random.Random(1).sample(range(self._scale.long_frames), 1 + self._scale.repeats)
        times, frames = [], []
        with self._library.open(self._inputs.long) as read:
            for index in indices:
                began = perf_counter()
                frame = read(index)
                times.append(self._seconds_since(began))
                frames.append(on_host(frame))
        check_numbers([bar_samples(frame) for frame in frames], indices)
        return Result(1000 * statistics.mean(times[1:]), frames[-1])

    def _load_clips(self, paths: Sequence[Path]) -> Result:
        starts = random.Random(2).choices(range(SHORT_FRAMES - FRAMES * STRIDE), k=len(paths))
        clips = [
            (path, list(range(start, start + FRAMES * STRIDE, STRIDE)))
            for path, start in zip(paths, starts, strict=True)
        ]

        # The first epoch opens the decoders, and is the one whose pictures are compared.
        first_frames = [on_host(batch[:, 0]) for batch in self._library.load_clips(clips)]

        began = perf_counter()
        samples = [
            bar_samples(batch.swapaxes(2, 3).swapaxes(3, 4)) * 1
            for batch in self._library.load_clips(clips)
        ]
        seconds = self._seconds_since(began)
        check_numbers(list(map(on_host, samples)), [i for _, frames in clips for i in frames])
        return Result(len(clips) / seconds, 255 * np.concatenate(first_frames[:2]))

    def load_clips(self) -> Result:
        return self._load_clips(self._inputs.short)

    def load_clips_mixed(self) -> Result:
        return self._load_clips(self._inputs.mixed)


def start_cuda() -> Callable[[], object]:
    """Returns what waits for the GPU."""
    if not importlib.util.find_spec("torch"):
        return lambda: None
    import torch

    if not torch.cuda.is_available():
        return lambda: None
    torch.ones(1, device="cuda").cpu()
    synchronize: Callable[[], object] = torch.cuda.synchronize
    return synchronize


def serve(name: str, folder: Path, scale: Scale, parent: Connection) -> None:
    """A library's process. It answers each job's name with a Result, or with why it has none."""
    synchronize = start_cuda()
    library = importlib.import_module(f"use_{name}").Library()
    jobs = Jobs(library, Inputs(folder, scale), scale, synchronize)

    parent.send("ready")
    while job := parent.recv():
        try:
            parent.send(getattr(jobs, job.replace("-", "_"))())
        except Exception as error:
            parent.send(f"{type(error).__name__}: {error}")
