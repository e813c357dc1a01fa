"""PyNvVideoCodec, as its samples advise: a SimpleDecoder and a stream for each thread, which is
reconfigured for each file."""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import PyNvVideoCodec as nvc
import torch
from contender import FRAMES_AT_ONCE, Array, Clip, TorchThreads, Visit

MAX_SIDE = 2048


class Library:
    def __init__(self) -> None:
        self._threads = TorchThreads()
        self._context = ctypes.c_void_p()
        ctypes.CDLL("libcuda.so.1").cuDevicePrimaryCtxRetain(ctypes.byref(self._context), 0)
        torch.cuda.set_stream(torch.cuda.Stream())

    def _decoder(self, path: Path) -> Any:
        """This thread's."""
        local, stream = self._threads.local, torch.cuda.current_stream()
        if hasattr(local, "decoder"):
            stream.synchronize()
            local.decoder.reconfigure_decoder(str(path))
        else:
            local.decoder = nvc.SimpleDecoder(
                str(path),
                cuda_context=self._context.value,
                cuda_stream=stream.cuda_stream,
                max_width=MAX_SIDE,
                max_height=MAX_SIDE,
                output_color_type=nvc.OutputColorType.RGB,
            )
        return local.decoder

    @contextmanager
    def open(self, path: Path) -> Iterator[Callable[[int], Array]]:
        decoder = self._decoder(path)
        yield lambda index: torch.from_dlpack(decoder[index])

    def load_clips(self, clips: Sequence[Clip]) -> Iterator[Array]:
        def read(clip: Clip) -> Array:
            frames = self._decoder(clip[0]).get_batch_frames_by_index(clip[1])
            return torch.stack([torch.from_dlpack(frame) for frame in frames])

        return self._threads.load_clips(clips, read)

    def decode(self, path: Path, frames: int, visit: Visit) -> None:
        def decode_part(part: range) -> None:
            decoder = self._decoder(path)
            decoder.seek_to_index(part.start)
            for first in part[::FRAMES_AT_ONCE]:
                batch = decoder.get_batch_frames(min(FRAMES_AT_ONCE, part.stop - first))
                for index, frame in enumerate(batch, first):
                    visit(index, torch.from_dlpack(frame))

        self._threads.cut(frames, decode_part)
