"""A video as a sequence of frames."""

import contextlib
import math
import operator
import os
import threading
import weakref
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple, Self, SupportsIndex, Unpack, overload

from ._device import Device, DeviceLike, get_device
from ._endpoints import Job, Output
from ._errors import Dropped, EndOfStream, UsageError
from ._formats import LAYOUTS
from ._frame import Frame, Frames
from ._memory import Buffer
from ._metadata import FileInfo
from ._options import DecodeOptions, MemoryKind, TensorOptions, take
from ._pipeline import Decoder, Pipeline
from ._source import Source, SourceReader
from ._tensor import item_size

_MAX_REQUESTS = 1024
_SAMPLING = ("fps", "every_seconds", "every_metres")
_STEP = 4  # frames
_CACHE_FRAMES = 64
_CACHE_PIXELS = 200_000_000


class OpenOptions(DecodeOptions, TensorOptions, total=False):
    """How the video is read, and how its frames become tensors."""


class _Run(NamedTuple):
    pipeline: Pipeline
    decoder: Decoder
    output: Output


class Video:
    """The frames of a video: by iteration, by index, by slice or by time. See `open()`.

    Seeking is exact. Any thread may use it, and so may a forked or a spawned process, which opens
    the file anew.
    """

    info: FileInfo
    """What the file holds."""
    size: tuple[int, int]
    """Width and height of the frames that it gives."""
    frame_rate: Fraction

    def __init__(
        self,
        source: Source,
        device: DeviceLike,
        format: str | None,
        memory: MemoryKind,
        options: dict[str, Any],
    ) -> None:
        self._arguments = (source, device, format, memory, options)
        self._reader = SourceReader(source)
        self._is_stream = self._reader.is_stream or bool(options.get("live"))
        self._is_seekable = not self._is_stream and not any(map(options.get, _SAMPLING))
        self._options = dict(options)
        self._closed = False
        self._last_index = 0
        self._reset()

        self._run: _Run | None = self._open(on_demand=self._is_seekable)
        _, decoder, output = self._run
        self.info, self.size, self.frame_rate = decoder.info, output.size, output.frame_rate
        self._length = decoder.frame_count if self.info.frame_count_exact else None

    @property
    def device(self) -> Device:
        """What decodes it."""
        return get_device(self._arguments[1])

    def __len__(self) -> int:
        """Exact. A file that has no frame index is decoded once to count its frames."""
        self._check_seekable()
        if self._length is None:
            self._length = sum(1 for _ in self)
        return self._length

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Frame]:
        """Decodes ahead, on all of a GPU's engines. Each iteration starts at the first frame."""
        with self._locked():
            run = self._open_in_order()
        with run.pipeline:
            yield from run.output

    @overload
    def __getitem__(self, key: SupportsIndex) -> Frame: ...
    @overload
    def __getitem__(self, key: slice | Iterable[SupportsIndex]) -> Frames: ...

    def __getitem__(self, key: SupportsIndex | slice | Iterable[SupportsIndex]) -> Frame | Frames:
        """One frame; or for a slice or a list of indices, those frames as one dense tensor."""
        self._check_seekable()
        if isinstance(key, slice):
            return self._stack(list(range(len(self))[key]))
        if isinstance(key, Iterable) and getattr(key, "ndim", 1) > 0:
            return self._stack([self._resolve(index) for index in key])

        index = self._resolve(key)
        self._cache_if_stepping_back(index)
        with self._requests() as run:
            (frame,) = self._fetch(run, [index])
            return frame

    def index_at(self, seconds: float) -> int:
        """The index of the frame that is shown at that time."""
        self._check_seekable()
        with self._requests() as run:
            try:
                return run.decoder.index_at(seconds)
            except EndOfStream as error:
                raise IndexError(*error.args) from None

    def at(self, seconds: float) -> Frame:
        """The frame that is shown at that time."""
        return self[self.index_at(seconds)]

    def close(self) -> None:
        """Gives the decoders back. Frames stay valid."""
        self._closed = True
        for pipeline in list(self._pipelines):
            pipeline.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[object, ...]:
        return Video, self._arguments

    def __repr__(self) -> str:
        return f"<frameweir.Video {self.size[0]}x{self.size[1]} {self.info.codec}>"

    def _reset(self) -> None:
        self._pid = os.getpid()
        self._lock = threading.RLock()
        self._pipelines: weakref.WeakSet[Pipeline] = weakref.WeakSet()
        self._run = None

    def _locked(self) -> contextlib.AbstractContextManager[object]:
        if self._closed:
            raise UsageError("the video is closed")
        if self._pid != os.getpid():
            self._reset()
        return self._lock

    def _open(self, on_demand: bool) -> _Run:
        _, device, format, memory, _ = self._arguments
        rest = dict(self._options)
        tensor: dict[str, Any] = take(rest, TensorOptions)
        if tensor and format:
            raise UsageError(f"a tensor is always RGB; leave out format, or {', '.join(tensor)}")
        if not on_demand:
            rest.pop("cache_frames", None)

        # Frames wait for as long as the caller likes, which is no stall.
        pipeline = Pipeline(device, stall_after=math.inf, max_requests=_MAX_REQUESTS)
        self._pipelines.add(pipeline)
        decoder = pipeline._decode(self._reader, None, {**rest, "on_demand": on_demand})
        if tensor:
            tensor.setdefault("layout", "hwc")
            return _Run(pipeline, decoder, decoder.tensor(**tensor).output(memory=memory))
        return _Run(pipeline, decoder, decoder.upright().output(format or "rgb24", memory=memory))

    def _open_in_order(self) -> _Run:
        run = self._run
        if run and not self._is_seekable:
            self._run = None
            return run
        if self._is_stream:
            raise UsageError("a stream can be iterated over only once")

        # An unused pipeline gives its decoder back to the device, where the new one finds it.
        if run and not run.pipeline._graph.started:
            self._run = None
            run.pipeline.close()
        return self._open(on_demand=False)

    def _cache_if_stepping_back(self, index: int) -> None:
        """A cache of frames costs memory and parallel decoders, so only a step back brings one."""
        with self._locked():
            frames = min(_CACHE_FRAMES, _CACHE_PIXELS // math.prod(self.info.size))
            stepped_back = 0 < self._last_index - index <= min(frames, _STEP)
            self._last_index = index
            if stepped_back and "cache_frames" not in self._options:
                self._options["cache_frames"] = frames
                if self._run:
                    self._run.pipeline.close()
                self._run = None

    def _check_seekable(self) -> None:
        if not self._is_seekable:
            raise TypeError("a stream or a sampled video has no length or indices; iterate over it")

    def _resolve(self, key: Any) -> int:
        given = operator.index(key)
        index = given + len(self) if given < 0 else given
        if index < 0 or (self._length is not None and index >= self._length):
            raise IndexError(f"the video has {len(self)} frames, and so no frame {given}")
        return index

    @contextlib.contextmanager
    def _requests(self) -> Iterator[_Run]:
        """After a failure or Ctrl-C requests may be left open, so the pipeline is replaced."""
        with self._locked():
            run = self._run = self._run or self._open(on_demand=True)
            try:
                yield run
            except BaseException:
                self._run = None
                run.pipeline.close()
                raise

    def _fetch(self, run: _Run, indices: list[int]) -> Iterator[Frame]:
        """All are requested before any is waited for, so that the decoders know what to skip."""
        jobs: deque[Job] = deque()
        try:
            for index in indices:
                if len(jobs) == _MAX_REQUESTS // 2:
                    yield self._pull(run, jobs.popleft())
                jobs.append(run.pipeline.request(index))
            while jobs:
                yield self._pull(run, jobs.popleft())
        except (EndOfStream, Dropped) as error:
            raise IndexError(*error.args) from None

    def _pull(self, run: _Run, job: Job) -> Frame:
        frame = run.output.pull()
        if frame.job != job.id:
            job.wait()
        return frame

    def _stack(self, indices: list[int]) -> Frames:
        places: defaultdict[int, list[int]] = defaultdict(list)
        for place, index in enumerate(indices):
            places[index].append(place)

        with self._requests() as run:
            output = run.output
            layout = LAYOUTS[output.format]
            if len(layout.planes) > 1 and not layout.channels_first:
                raise UsageError(f"{output.format} frames are no single array; take them singly")
            plane = layout.planes[0].shape(*output.size)
            shape = (3, *plane) if layout.channels_first else plane
            size = math.prod(shape) * item_size(layout.dtype)
            buffer, address = Buffer.allocate(
                run.pipeline.device, output._on_device, size * len(indices)
            )

            frames = {}
            for frame in self._fetch(run, sorted(places)):
                for place in places[frame.index]:
                    frame._write_to(buffer, place * size)
                    frames[place] = frame._moved(buffer, address + place * size)
        ordered = [frames[place] for place in range(len(indices))]
        return Frames(buffer, address, (len(indices), *shape), layout.dtype, ordered)


def open(
    source: Source,
    *,
    device: DeviceLike = None,
    format: str | None = None,
    memory: MemoryKind = "device",
    **options: Unpack[OpenOptions],
) -> Video:
    """Opens a video, stills or a live stream: a path, bytes or a binary file.

        with frameweir.open("clip.mp4") as video:
            rgb = torch.from_dlpack(video[120])

    Frames are upright, uint8 RGB as height x width x 3, and on the device. `format` gives another
    pixel format, `memory="host"` downloads them, and `size`, `dtype` and the other options of a
    tensor prepare them for a model.
    """
    return Video(source, device, format, memory, dict(options))
