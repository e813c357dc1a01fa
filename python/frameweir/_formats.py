"""The arrays that each pixel format consists of, in both directions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ._errors import UsageError
from ._memory import Memory
from ._tensor import Tensor, item_size

Image = dict[str, Any]
"""A `fwr_image`."""

MAX_PLANES = 4


class Plane(NamedTuple):
    channels: int = 0  # none: the array has two dimensions
    x_step: int = 1
    y_step: int = 1

    def shape(self, width: int, height: int) -> tuple[int, ...]:
        grid = (-(-height // self.y_step), -(-width // self.x_step))
        return (*grid, self.channels) if self.channels else grid


class Layout(NamedTuple):
    dtype: str
    planes: tuple[Plane, ...]
    channels_first: bool = False  # the planes are one array


_FULL = Plane()
_YUV = {
    "420": (_FULL, Plane(0, 2, 2), Plane(0, 2, 2)),
    "422": (_FULL, Plane(0, 2), Plane(0, 2)),
    "444": (_FULL, _FULL, _FULL),
}
_TENSOR_DTYPES = {"u8": "uint8", "f16": "float16", "f32": "float32"}

LAYOUTS = {
    "nv12": Layout("uint8", (_FULL, Plane(2, 2, 2))),
    "p010": Layout("uint16", (_FULL, Plane(2, 2, 2))),
    "yuyv": Layout("uint8", (Plane(4, 2),)),
    "uyvy": Layout("uint8", (Plane(4, 2),)),
    "bytes": Layout("uint8", (_FULL,)),
    "gray8": Layout("uint8", (_FULL,)),
    "gray16": Layout("uint16", (_FULL,)),
    "rgb24": Layout("uint8", (Plane(3),)),
    "bgr24": Layout("uint8", (Plane(3),)),
    "rgba": Layout("uint8", (Plane(4),)),
    "bgra": Layout("uint8", (Plane(4),)),
    "rgb48": Layout("uint16", (Plane(3),)),
    "rgba64": Layout("uint16", (Plane(4),)),
    "rgbf32": Layout("float32", _YUV["444"], channels_first=True),
    **{f"i{name}": Layout("uint8", planes) for name, planes in _YUV.items()},
    **{f"yuv{name}p16": Layout("uint16", planes) for name, planes in _YUV.items()},
    **{f"yuva{name}p16": Layout("uint16", (*planes, _FULL)) for name, planes in _YUV.items()},
    **{
        f"tensor_chw_{name}": Layout(dtype, _YUV["444"], True)
        for name, dtype in _TENSOR_DTYPES.items()
    },
    **{f"tensor_hwc_{name}": Layout(dtype, (Plane(3),)) for name, dtype in _TENSOR_DTYPES.items()},
}


def planes_of(image: Image, memory: Memory, read_only: bool) -> list[Tensor]:
    layout = LAYOUTS[image["format"]]
    planes = []
    for plane, address, stride in zip(layout.planes, image["data"], image["stride"], strict=False):
        inner = (plane.channels, 1) if plane.channels else (1,)
        strides = (stride // item_size(layout.dtype), *inner)
        shape = plane.shape(*image["size"])
        planes.append(Tensor(memory, address, shape, layout.dtype, strides, read_only))
    return planes


def _describe(tensor: Tensor) -> str:
    return f"{'x'.join(map(str, tensor.shape))} {tensor.dtype}"


def as_packed(tensor: Tensor) -> Tensor:
    """Undoes the permutation by which torchcodec and torchvision show packed pixels as CHW."""
    shape, strides = tensor.shape, tensor.strides
    if len(shape) != 3 or shape[0] not in (3, 4) or strides[0] != 1 or strides[2] != shape[0]:
        return tensor
    return Tensor(
        tensor._memory, tensor.data_ptr, (*shape[1:], shape[0]), tensor.dtype, (*strides[1:], 1)
    )


def guess_format(tensor: Tensor) -> tuple[str, tuple[int, int]]:
    """The RGB or grey format of one frame, and its size."""
    shape = as_packed(tensor).shape
    if tensor.dtype == "float32" and len(tensor.shape) == 3 and tensor.shape[0] == 3:
        return "rgbf32", (tensor.shape[2], tensor.shape[1])
    for name in ("rgb24", "rgba", "gray8", "rgb48", "rgba64", "gray16"):
        layout = LAYOUTS[name]
        if len(shape) >= 2 and (layout.dtype, layout.planes[0].shape(shape[1], shape[0])) == (
            tensor.dtype,
            shape,
        ):
            return name, (shape[1], shape[0])
    raise UsageError(
        f"a {_describe(tensor)} array is no picture; pass uint8 or uint16 as height x width, with "
        "3 or 4 channels last, or float32 as 3 x height x width"
    )


def image_of(tensors: Sequence[Tensor], format: str, size: tuple[int, int]) -> Image:
    """Checks the arrays of one frame, as the library cannot know how large they are."""
    layout = LAYOUTS[format]
    shapes = [plane.shape(*size) for plane in layout.planes]
    given = " and ".join(map(_describe, tensors))
    if len(tensors) == 1 and tensors[0].dtype == layout.dtype:
        if layout.channels_first and tensors[0].shape[:1] == (3,):
            tensors = list(tensors[0])
        elif tensors[0].shape != shapes[0]:
            tensors = [as_packed(tensors[0])]

    if [(t.shape, t.dtype) for t in tensors] != [(shape, layout.dtype) for shape in shapes]:
        wanted = [(3, *shapes[0])] if layout.channels_first else shapes
        listed = " and ".join("x".join(map(str, shape)) for shape in wanted)
        raise UsageError(
            f"a {size[0]}x{size[1]} {format} frame is {listed} {layout.dtype}, not {given}"
        )
    if not all(t._is_dense_from(1) and (t.strides[0] or len(t) == 1) for t in tensors):
        raise UsageError(
            "the pixels of a row do not follow each other in memory; "
            "pass tensor.contiguous(), or numpy.ascontiguousarray(array)"
        )

    unused = [None] * (MAX_PLANES - len(tensors))
    strides = [t.strides[0] * item_size(t.dtype) if len(t) > 1 else 0 for t in tensors]
    return {"data": [*(t.data_ptr for t in tensors), *unused], "stride": [*strides, *unused]}
