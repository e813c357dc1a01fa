"""Writes arrays to a video."""

import warnings
from typing import Any, Self, Unpack

from ._device import DeviceLike, Stream, stream_handle
from ._errors import UsageError
from ._formats import guess_format
from ._frame import Frame
from ._input import Input, Picture, arrays_of
from ._options import EncodeOptions, Rate, Target
from ._pipeline import Pipeline
from ._tensor import gpu_of, import_tensor

_BATCH_DIMS = 4


class Writer:
    """Encodes arrays of NumPy, PyTorch or any library with DLPack, from where they are.

        with frameweir.Writer("out.mp4", fps=25) as writer:
            writer.write(rgb)

    The first frame sets the size, and the file is created with it. An exception in the `with` block
    closes the file with what was encoded.
    """

    def __init__(
        self,
        target: Target,
        *,
        fps: Rate = 30,
        format: str | None = None,
        device: DeviceLike = None,
        **options: Unpack[EncodeOptions],
    ) -> None:
        """`format` is that of the arrays, such as `"bgr24"`; by default RGB, RGBA or grey.

        The default `device` is the GPU that has the first array.
        """
        self._pipeline: Pipeline | None = None
        self._input: Input | None = None
        self._closed = False
        self._target, self._fps, self._format, self._device = target, fps, format, device
        self._options = options

    def write(self, frames: Picture, *, stream: Stream | None = None) -> None:
        """Adds a frame, or a batch with one more dimension, as `Input.push()` does.

        A frame is uint8 or uint16 as height x width x channels, float32 from 0 to 1 as 3 x height x
        width, a `Frame`, or a list of planes.
        """
        if self._closed:
            raise UsageError("the writer is closed")
        source = self._input or self._open(frames, stream)
        with source._imported(arrays_of(frames), stream) as (tensors, handle):
            is_batch = len(tensors) == 1 and len(tensors[0].shape) == _BATCH_DIMS
            for planes in [[frame] for frame in tensors[0]] if is_batch else [tensors]:
                source._push(planes, handle, {}, {}, None, None)

    def close(self) -> None:
        """Waits until the file is complete."""
        self.__exit__(None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        pipeline, self._pipeline, self._closed = self._pipeline, None, True
        if pipeline:
            pipeline.__exit__(kind)

    def __del__(self) -> None:
        if self._pipeline and not self._pipeline._graph.closed:
            self.close()
            warnings.warn(f"the writer of {self._target} was not closed", ResourceWarning, 1)

    def _open(self, frames: Picture, stream: Stream | None) -> Input:
        arrays = arrays_of(frames)
        gpu = gpu_of(arrays[0])
        format: Any = self._format
        if isinstance(frames, Frame) and not frames.format.startswith("tensor"):
            format, size = format or frames.format, frames.size
        else:
            first = import_tensor(arrays[0], stream_handle(stream))
            guess, size = guess_format(first[0] if len(first.shape) == _BATCH_DIMS else first)
            format = format or guess

        pipeline = Pipeline(self._device or gpu)
        source = pipeline.input(
            size, format, memory="device" if gpu else "host", frame_rate=self._fps
        )
        source.encode(self._target, **self._options)
        pipeline.start()
        pipeline._graph.finishes_at_exit = True
        self._pipeline, self._input = pipeline, source
        return source
