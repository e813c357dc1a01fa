"""torchcodec, as its documentation advises: NVDEC, approximate seeking, batches and threads.

It reuses decoders by itself, from a cache that is made large enough for every thread and size."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from contender import FRAMES_AT_ONCE, Array, Clip, TorchThreads, Visit
from torchcodec.decoders import VideoDecoder, set_nvdec_cache_capacity

CACHED_DECODERS = 160


def open_decoder(path: Path) -> Any:
    return VideoDecoder(path, device="cuda", seek_mode="approximate", dimension_order="NHWC")


class Library:
    def __init__(self) -> None:
        set_nvdec_cache_capacity(CACHED_DECODERS)
        self._threads = TorchThreads()

    @contextmanager
    def open(self, path: Path) -> Iterator[Callable[[int], Array]]:
        decoder = open_decoder(path)
        yield lambda index: decoder[index]
        if decoder.cpu_fallback:
            raise RuntimeError(f"{path}: {decoder.cpu_fallback}")

    def load_clips(self, clips: Sequence[Clip]) -> Iterator[Array]:
        return self._threads.load_clips(
            clips, lambda clip: open_decoder(clip[0]).get_frames_at(clip[1]).data
        )

    def decode(self, path: Path, frames: int, visit: Visit) -> None:
        def decode_part(part: range) -> None:
            decoder = open_decoder(path)
            for first in part[::FRAMES_AT_ONCE]:
                batch = decoder.get_frames_in_range(first, min(first + FRAMES_AT_ONCE, part.stop))
                for index, frame in enumerate(batch.data, first):
                    visit(index, frame)

        self._threads.cut(frames, decode_part)
