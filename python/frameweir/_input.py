"""A source that Python feeds."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from . import _native
from ._device import Stream, stream_handle
from ._endpoints import Job
from ._errors import UsageError
from ._formats import LAYOUTS, Image, image_of
from ._frame import Frame
from ._memory import SingleStreamMemory
from ._port import Port, port_of
from ._tensor import SupportsDLPack, Tensor, gpu_of, import_tensor

Picture: TypeAlias = SupportsDLPack | Sequence[SupportsDLPack]
"""One array in the shape that a `Frame` of the format has, or an array for each plane."""

_NO_STREAM = -1


def arrays_of(picture: Picture) -> Sequence[Any]:
    if isinstance(picture, Frame) and not LAYOUTS[picture.format].channels_first:
        return picture.planes
    return picture if isinstance(picture, list | tuple) and picture else [picture]


class Input(Port):
    """A source of frames from Python. Any number of threads may feed it."""

    def push(
        self,
        picture: Picture,
        *,
        pts: int | None = None,
        tag: int = 0,
        priority: int = 0,
        deadline: float | None = None,
        values: Mapping[Port, bytes] | None = None,
        stream: Stream | None = None,
        timeout: float | None = None,
    ) -> Job:
        """Reads an array where it lies into a frame of the pipeline; it waits while that is full.

        The array may be changed once this returns. On a GPU that means waiting for the work that
        makes it, unless `stream` is given: it is then read on that stream, and nothing waits.

        `pts` needs an input with a `time_base`. A job that has not started `deadline` seconds from
        now is dropped. `values` gives kernels their values for this frame.
        """
        with self._imported(arrays_of(picture), stream) as (tensors, handle):
            stamp = {"pts": pts, "tag": tag}
            job = {"priority": priority, "deadline": deadline}
            return self._push(tensors, handle, stamp, job, values, timeout)

    @contextlib.contextmanager
    def borrow(
        self, *, pts: int | None = None, tag: int = 0, timeout: float | None = None
    ) -> Iterator[Frame]:
        """Lends a frame of the pipeline to fill in place, with no copy.

        It is submitted at the end of the `with` block, unless that raises. On a GPU it is used once
        the stream for which it was exported has done its work.
        """
        with self._borrowed(0, timeout) as (frame, image):
            _native.frame_update(frame, {"pts": pts, "tag": tag, "stream": _NO_STREAM})
            memory = SingleStreamMemory(
                self._graph.handle,
                self._graph.device,
                self._on_device,
                lambda stream: _native.frame_update(frame, {"stream": stream}),
            )
            try:
                yield Frame(memory, {**image, "pts": pts or 0, "tag": tag}, self.time_base, -1)
            finally:
                memory.wait_for_other_streams()
            self._submit(frame, {})

    def fileno(self) -> int:
        """For `select` and asyncio: it is readable while `push()` would not wait."""
        self._graph.start()
        return self._graph.call(_native.port_fileno, self._port)

    @contextlib.contextmanager
    def _imported(
        self, arrays: Sequence[SupportsDLPack], stream: Stream | None
    ) -> Iterator[tuple[list[Tensor], int]]:
        """The arrays, and the stream to read them on."""
        device = self._graph.device
        gpu = device.id if self._on_device and device.id != "cpu" else None
        for array in arrays:
            if gpu_of(array) != gpu:
                raise UsageError(
                    f"the array is on {gpu_of(array) or 'the host'}, but the input takes arrays on "
                    f"{gpu or 'the host'}; move it, or change the input's `memory` or its device"
                )

        handle = stream_handle(stream)
        tensors = [import_tensor(array, handle) for array in arrays]
        try:
            yield tensors, handle
        finally:
            if gpu and stream is None:
                _native.stream_synchronize(device._handle, handle)

    @contextlib.contextmanager
    def _borrowed(self, priority: int, timeout: float | None) -> Iterator[tuple[object, Image]]:
        self._graph.start()
        frame, image = self._graph.call(_native.borrow, self._port, priority, timeout)
        try:
            yield frame, image
        finally:
            _native.frame_release(frame)

    def _submit(self, frame: object, job: dict[str, Any]) -> Job:
        return Job(self._graph, self._graph.call(lambda _: _native.frame_submit(frame, job)))

    def _push(
        self,
        tensors: Sequence[Tensor],
        stream: int,
        stamp: Mapping[str, object],
        job: dict[str, Any],
        values: Mapping[Port, bytes] | None,
        timeout: float | None,
    ) -> Job:
        image = {**image_of(tensors, self.format, self.size), **stamp, "stream": stream}
        with self._borrowed(job.get("priority", 0), timeout) as (frame, _):
            _native.frame_fill(frame, image)
            for port, data in (values or {}).items():
                _native.frame_set_values(frame, port_of(self._graph, port), bytes(data))
            return self._submit(frame, job)
