"""Loads chosen frames of many videos as dense batches."""

import array
import contextlib
import itertools
import operator
from collections import deque
from collections.abc import Generator, Iterable, Sequence
from typing import Any, Literal, NamedTuple, SupportsIndex, TypeAlias, Unpack

from . import _exit, _native
from ._device import Device, DeviceLike, get_device
from ._errors import Error, UsageError, error_of_status, logger
from ._memory import batch_memory
from ._options import Rectangle, TensorOptions, tensor_params
from ._source import Source, SourceReader, missing_file_errors
from ._tensor import Tensor


class Clip(NamedTuple):
    """Frames of one video, in any order. They may repeat."""

    source: Source
    frames: Iterable[SupportsIndex]
    crop: Rectangle | None = None
    """Of all its frames, in place of the loader's `crop` and `flip`."""
    flip: bool = False
    label: Any = None
    """Your own, which the batch gives back."""


ClipLike: TypeAlias = Clip | tuple[Source, Iterable[SupportsIndex]]


class ClipBatch(Tensor):
    """Clips x frames x 3 x height x width, or with the channels last. It is yours to write to."""

    clips: list[Clip]
    """What was asked for."""
    times: list[list[float]]
    """The timestamp of each clip's frames, in seconds."""
    sizes: list[tuple[int, int]]
    """Width and height of each clip's video."""
    errors: list[Error | None]
    """Why each clip that is all zeros has failed."""


class _Queued(NamedTuple):
    clip: Clip
    reader: SourceReader
    read_errors: list[BaseException]


def _prepare(given: ClipLike) -> tuple[_Queued, dict[str, Any]]:
    if not isinstance(given, Sequence) or isinstance(given, str | bytes):
        raise TypeError(f"a clip is (video, frame indices), not {given!r:.80}")
    clip = Clip(*given)
    frames = array.array("q", map(operator.index, clip.frames))
    queued = _Queued(clip._replace(frames=frames.tolist()), SourceReader(clip.source), [])
    return queued, {
        **queued.reader.params(queued.read_errors.append),
        "frames": frames,
        "crop": clip.crop,
        "flip": clip.flip,
        "has_crop": clip.crop is not None or clip.flip,
    }


def _error_of(queued: _Queued, status: int, message: str) -> Error | None:
    try:
        with missing_file_errors(queued.reader.path):
            if status:
                raise error_of_status(status, message) from next(iter(queued.read_errors), None)
    except Error as error:
        return error.with_traceback(None)
    return None


def _pull(loader: object, device: Device, queue: deque[_Queued]) -> ClipBatch:
    handle, view, results = _native.loader_pull(loader)
    batch = ClipBatch(batch_memory(handle, device), view["data"], view["shape"], view["dtype"])
    taken = [queue.popleft() for _ in results]
    batch.clips = [queued.clip for queued in taken]
    batch.errors = [_error_of(q, *result[:2]) for q, result in zip(taken, results, strict=True)]
    batch.sizes = [size for _, _, size, _ in results]
    batch.times = [array.array("d", seconds).tolist() for *_, seconds in results]
    return batch


def load_clips(
    clips: Iterable[ClipLike],
    *,
    batch: int = 1,
    on_error: Literal["raise", "zeros"] = "raise",
    device: DeviceLike = None,
    max_decoders: int | None = None,
    prefetch: int | None = None,
    software: bool = False,
    **tensor: Unpack[TensorOptions],
) -> "ClipLoader":
    """Decodes clips on all of a GPU's engines, and gives them in order as dense batches.

        clips = [("a.mp4", [0, 4, 8]), ("b.mkv", [90, 94, 98])]
        for batch in frameweir.load_clips(clips, size=(224, 224), batch=2, dtype="float32"):
            model(torch.from_dlpack(batch))

    Each clip has the same number of frames, from videos of any size and codec. `clips` is read as
    it is needed, so it may be endless. The last batch may be smaller.

    A clip that cannot be read raises its error in place of its batch, after which the loader can go
    on. With `on_error="zeros"` it is logged and is all zeros, and the batch's `errors` has it.
    """
    if on_error not in ("raise", "zeros"):
        raise UsageError(f"on_error is 'raise' or 'zeros', not {on_error!r}")
    if "size" not in tensor:
        raise TypeError("load_clips() needs size=(width, height)")
    options = {
        "batch": batch,
        "max_decoders": max_decoders,
        "prefetch": prefetch,
        "software": software,
    }
    batches = _load(iter(clips), get_device(device), options, tensor_params(tensor))
    return ClipLoader(batches, on_error == "raise")


def _load(
    clips: Iterable[ClipLike], device: Device, options: dict[str, Any], tensor: dict[str, object]
) -> Generator[ClipBatch, None, None]:
    prepared = map(_prepare, clips)
    first = next(prepared, None)
    if first is None:
        return
    frames = len(first[1]["frames"])
    loader = _native.loader_create(device._handle, {**options, "frames": frames}, tensor)
    queue: deque[_Queued] = deque()
    try:
        for queued, params in itertools.chain([first], prepared):
            while not _native.loader_add(loader, params):
                yield _pull(loader, device, queue)
            queue.append(queued)
        _native.loader_end(loader)
        while queue:
            yield _pull(loader, device, queue)
    finally:
        del loader


class ClipLoader(contextlib.AbstractContextManager["ClipLoader"]):
    """The iterator of `load_clips()`. It stops decoding when it is closed or dropped."""

    def __init__(self, batches: Generator[ClipBatch, None, None], raises: bool) -> None:
        self._batches, self._raises = batches, raises
        _exit.running.add(self)

    def __iter__(self) -> "ClipLoader":
        return self

    def __next__(self) -> ClipBatch:
        batch = next(self._batches)
        for error in filter(None, batch.errors):
            if self._raises:
                raise error
            logger.warning("a clip is all zeros: %s", error)
        return batch

    def close(self) -> None:
        """Abandons the clips that are left. Batches stay valid."""
        self._batches.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def _close_at_exit(self) -> None:
        with contextlib.suppress(ValueError):  # a daemon thread is in the generator
            self.close()
