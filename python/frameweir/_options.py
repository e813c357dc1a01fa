"""The keyword arguments that several functions share. docs/python.md describes them."""

import os
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import BinaryIO, Literal, TypeAlias, TypedDict

Path: TypeAlias = str | os.PathLike[str]
Target: TypeAlias = Path | BinaryIO
"""A path or a URL, or a file that is open for writing in binary mode."""
Rate: TypeAlias = int | float | Fraction
Size: TypeAlias = tuple[int | None, int | None]
"""Width and height. None for one of them keeps the aspect ratio."""
Rectangle: TypeAlias = tuple[int, int, int, int]
"""x, y, width and height."""
MemoryKind: TypeAlias = Literal["device", "host"]
DropPolicy: TypeAlias = Literal["never", "oldest", "newest"]


class DecodeOptions(TypedDict, total=False):
    """How an input is read, as in `fwr_decoder_params`. Times are seconds."""

    start: float
    duration: float
    fps: Rate
    """Frames are left out or repeated to give this rate."""
    every_seconds: float
    every_metres: float
    sharpest: bool
    frame_rate: Rate
    """Of stills, and of streams that state none."""
    track: int
    then: Sequence[Path]
    """The files that continue a split recording."""
    software: bool
    max_decoders: int
    cache_frames: int
    """Decoded frames that are kept for a step back inside a GOP."""
    gpx: Path
    gpx_offset: float
    live: bool
    """Needed for a URL or a camera. A file is then paced by its timestamps."""
    steady: bool
    timeout: float
    reconnect_for: float
    max_delay: float
    demuxer: str
    demuxer_options: Mapping[str, object]


class EncodeOptions(TypedDict, total=False):
    """How an output is written, as in `fwr_encoder_params`."""

    codec: str
    """A codec such as `"hevc"`, or an encoder such as `"h264_cuda"`."""
    codec_options: Mapping[str, object]
    muxer: str
    muxer_options: Mapping[str, object]
    overwrite: bool
    live: bool
    """Low latency; needed for a URL."""
    reconnect: bool
    timeout: float
    omit_location: bool
    copy_ambisonics: bool


class TensorOptions(TypedDict, total=False):
    """How a frame becomes a tensor, as in `fwr_tensor_params`."""

    size: Size
    dtype: Literal["uint8", "float16", "float32"]
    """Floats are 0 to 1, before `mean` and `std`."""
    layout: Literal["chw", "hwc"]
    interpolation: Literal["bilinear", "bicubic"]
    fit: Literal["stretch", "letterbox", "center_crop"]
    crop: Rectangle
    flip: bool
    mean: tuple[float, float, float]
    std: tuple[float, float, float]
    fill: tuple[int, int, int]
    bgr: bool
    keep_hdr: bool


class CameraOptions(TypedDict, total=False):
    """What a 360° camera is. By default it is recognised."""

    camera: str
    """Such as `"insta360"` or `"dual-fisheye"`."""
    rig: Path
    """A .pto file."""
    dual_fisheye: float
    """Degrees across each of two lenses."""


class StitchOptions(TypedDict, total=False):
    """The picture that is stitched, as in `fwr_stitch_params`. Angles are degrees."""

    size: Size
    projection: Literal["equirect", "cubemap", "rectilinear", "stereographic"]
    fov: float
    yaw: float
    pitch: float
    roll: float
    keyframes: Path
    blend: Literal["auto", "none", "feather", "multiband", "flow"]
    exposure: Literal["default", "off", "auto"]
    interpolation: Literal["bilinear", "bicubic"]
    align: Literal["auto", "off"]
    stabilize: Literal["auto", "off", "follow", "lock"]
    gyro: Path


def take(options: dict[str, object], kind: type) -> dict[str, object]:
    """Moves the keys of one of those classes into a dict of their own."""
    return {key: options.pop(key) for key in kind.__annotations__ if key in options}


def tensor_params(options: Mapping[str, object]) -> dict[str, object]:
    """Also takes a dtype of PyTorch or NumPy."""
    params = dict(options)
    if dtype := params.get("dtype"):
        params["dtype"] = getattr(dtype, "__name__", str(dtype).removeprefix("torch."))
    return params
