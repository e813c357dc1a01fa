"""A picture with its timestamp, and a stack of them."""

import math
import operator
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import SupportsIndex

from ._formats import LAYOUTS, Image, planes_of
from ._memory import Memory
from ._tensor import Tensor, item_size


class Frame(Tensor):
    """One picture.

    Packed formats such as `"rgb24"` are height x width x channels, grey is height x width, and
    `"rgbf32"` is 3 x height x width. Planar YUV is no single array; use `planes`.
    """

    size: tuple[int, int]
    """Width and height."""
    format: str
    """The pixel format."""
    planes: list[Tensor]
    index: int
    """The frame's number in its source, from 0."""
    pts: int
    """The timestamp, in units of `time_base` seconds."""
    time_base: Fraction
    tag: int
    """As it was pushed."""
    job: int
    """The `id` of its job; 0 unless it was pulled."""
    side_data: Sequence[bytes]
    """What each port of its output's `side_data` made for it."""

    def __init__(
        self,
        memory: Memory,
        image: Image,
        time_base: Fraction,
        index: int,
        *,
        job: int = 0,
        side_data: Sequence[bytes] = (),
        read_only: bool = False,
    ) -> None:
        self.size, self.format = image["size"], image["format"]
        self.pts, self.tag, self.time_base = image["pts"], image["tag"], time_base
        self.index, self.job, self.side_data = index, job, side_data
        self.planes = planes_of(image, memory, read_only)

        first = self.planes[0]
        shape, strides = first.shape, first.strides
        if LAYOUTS[self.format].channels_first:
            distance = (self.planes[1].data_ptr - first.data_ptr) // item_size(first.dtype)
            shape, strides = (3, *shape), (distance, *strides)
        super().__init__(memory, first.data_ptr, shape, first.dtype, strides, read_only)

    @property
    def time(self) -> float:
        """The timestamp in seconds."""
        return float(self.pts * self.time_base)

    def _moved(self, memory: Memory, address: int) -> "Frame":
        """This frame, once `_write_to()` has copied it to that address."""
        first = self.planes[0]
        row = math.prod(first.shape[1:]) * item_size(self.dtype)
        image = {
            "data": [address + i * row * len(first) for i in range(len(self.planes))],
            "stride": [row] * len(self.planes),
            **{key: getattr(self, key) for key in ("size", "format", "pts", "tag")},
        }
        return Frame(memory, image, self.time_base, self.index)

    def _check_array(self) -> None:
        if len(self.planes) > 1 and not LAYOUTS[self.format].channels_first:
            raise BufferError(
                f"a {self.format} frame is {len(self.planes)} arrays; take them from its `planes`, "
                "or ask for format='rgb24'"
            )


class Frames(Tensor):
    """Several frames of a video as one dense tensor, and as a sequence of `Frame`."""

    def __init__(
        self, memory: Memory, data_ptr: int, shape: tuple[int, ...], dtype: str, frames: list[Frame]
    ) -> None:
        super().__init__(memory, data_ptr, shape, dtype)
        self._frames = frames

    @property
    def indices(self) -> list[int]:
        """Each frame's number in the video."""
        return [frame.index for frame in self._frames]

    @property
    def times(self) -> list[float]:
        """Each frame's timestamp, in seconds."""
        return [frame.time for frame in self._frames]

    def __getitem__(self, index: SupportsIndex) -> Frame:
        return self._frames[operator.index(index)]

    def __iter__(self) -> Iterator[Frame]:
        return iter(self._frames)
