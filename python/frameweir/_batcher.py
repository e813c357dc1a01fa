"""Gathers the frames of many cameras into dense batches."""

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple, Self, Unpack

from . import _native
from ._device import Device, DeviceLike, get_device
from ._endpoints import Sink
from ._errors import Cancelled, EndOfStream, Error, Timeout, UsageError, logger
from ._memory import batch_memory
from ._options import DecodeOptions, TensorOptions, tensor_params
from ._pipeline import Pipeline
from ._port import Port
from ._source import Source
from ._tensor import Tensor


class BatchedFrame(NamedTuple):
    """Where one frame of a batch comes from."""

    label: Any
    """Of its source."""
    number: int
    """In its source, from 0."""
    time: float
    """Its timestamp, in seconds."""
    size: tuple[int, int]
    """Width and height of the picture that it was made from."""
    dropped: int
    """Frames that its source lost just before it."""
    tag: int
    """As it was pushed."""


class FrameBatch(Tensor):
    """Frames x 3 x height x width, or with the channels last. It is yours to write to."""

    frames: list[BatchedFrame]


class TensorMapping(NamedTuple):
    """Takes a point of a tensor to the frame that it was made from."""

    scale_x: float
    scale_y: float
    offset_x: float
    offset_y: float

    def __call__(self, x: float, y: float) -> tuple[float, float]:
        return x * self.scale_x + self.offset_x, y * self.scale_y + self.offset_y


def tensor_mapping(frame_size: tuple[int, int], **tensor: Unpack[TensorOptions]) -> TensorMapping:
    """Places a model's results, such as boxes, in a frame of that size."""
    return TensorMapping(*_native.tensor_map(tensor_params(tensor), frame_size))


class Batcher:
    """Batches from sources that come and go, of which none holds up another.

        with frameweir.Batcher(batch=16, size=(640, 640), fit="letterbox") as batcher:
            for url in urls:
                batcher.add(url, live=True)
            for batch in batcher:
                model(torch.from_dlpack(batch))

    A batch is due when it is full, or when a frame has waited `max_delay` seconds. Iteration ends
    when all sources have.
    """

    device: Device
    errors: list[tuple[Any, Error]]
    """The label and the error of each source from `add()` that has failed. They are logged too."""

    def __init__(
        self,
        *,
        batch: int = 1,
        max_delay: float = 0.02,
        device: DeviceLike = None,
        **tensor: Unpack[TensorOptions],
    ) -> None:
        self.device, self.errors = get_device(device), []
        self._handle: object = _native.batcher_create(
            self.device._handle,
            {"batch": batch, "max_delay": max_delay or 1e-9},
            tensor_params(tensor),
        )
        self._tags = itertools.count()
        self._labels: dict[int, Any] = {}
        self._pipelines: dict[Pipeline, Any] = {}

    def add(
        self, source: Source, *, label: Any = None, **options: Unpack[DecodeOptions]
    ) -> Pipeline:
        """Opens a camera or a file, and starts it. Close the pipeline to remove it again.

        The default `label` counts the sources from 0.
        """
        pipeline = Pipeline(self.device)
        try:
            decoder = pipeline.decode(source, **options)
            label = self._attach(decoder, label, {})[1]
            pipeline.start()
        except BaseException:
            pipeline.close()
            raise
        self._pipelines[pipeline] = label
        return pipeline

    def attach(
        self, port: Port, *, label: Any = None, live: bool = False, queue: int | None = None
    ) -> Sink:
        """Makes a port of your own pipeline a source, from when you start that.

        Up to `queue` of its frames wait for a batch. Beyond that a `live` source loses its oldest.
        The pipeline ends once its last frames are pulled, or the batcher is closed.
        """
        return self._attach(port, label, {"live": live, "queue": queue})[0]

    def pull(self, timeout: float | None = None) -> FrameBatch:
        """The next batch. Raises `EndOfStream` if all the sources so far have ended."""
        try:
            handle, view, frames = _native.batcher_pull(self._open_handle(), timeout)
        finally:
            self._collect_ended()

        memory = batch_memory(handle, self.device)
        batch = FrameBatch(memory, view["data"], view["shape"][: view["ndim"]], view["dtype"])
        batch.frames = [
            BatchedFrame(
                self._labels[frame["source"]],
                frame["index"],
                frame["pts"] * frame["time_base"][0] / frame["time_base"][1],
                frame["size"],
                frame["dropped"],
                frame["tag"],
            )
            for frame in frames
        ]
        return batch

    def __iter__(self) -> Iterator[FrameBatch]:
        with contextlib.suppress(EndOfStream):
            while True:
                yield self.pull()

    def close(self) -> None:
        """Closes the sources from `add()`. Batches stay valid."""
        while self._pipelines:
            self._pipelines.popitem()[0].close()
        self._handle = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open_handle(self) -> object:
        handle = self._handle
        if handle is None:
            raise UsageError("the batcher is closed")
        return handle

    def _attach(self, port: Port, label: Any, options: dict[str, object]) -> tuple[Sink, Any]:
        batcher, tag = self._open_handle(), next(self._tags)
        self._labels[tag] = tag if label is None else label
        params = {**options, "tag": tag}
        sink = port._graph.call(
            lambda own: _native.add_to_batcher((own, port._port, params), batcher)
        )
        return Sink(port._graph, sink, "never"), self._labels[tag]

    def _collect_ended(self) -> None:
        for pipeline, label in list(self._pipelines.items()):
            try:
                if not pipeline._graph.closed:
                    pipeline.wait(0)
            except Timeout:
                continue
            except Cancelled:
                pass
            except Error as error:
                logger.warning("source %r has failed: %s", label, error)
                self.errors.append((label, error))
            self._pipelines.pop(pipeline, None)
            pipeline.close()
