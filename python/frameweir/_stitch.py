"""Stitches a recording into a file, in one call."""

from collections.abc import Sequence
from typing import Any, Literal, Unpack

from ._camera import Camera
from ._device import DeviceLike
from ._options import CameraOptions, EncodeOptions, Path, StitchOptions, take
from ._pipeline import Pipeline


class StitchFileOptions(CameraOptions, StitchOptions, EncodeOptions, total=False):
    """What the camera is, the picture, and how it is written."""

    start: float
    duration: float


def stitch(
    inputs: Path | Sequence[Path] | Camera,
    output: Path,
    *,
    nadir: Path | Literal["blur"] | None = None,
    device: DeviceLike = None,
    **options: Unpack[StitchFileOptions],
) -> None:
    """Stitches a 360° camera's recording, as `frameweir stitch` does.

    `inputs` is one file of a camera that is recognised, an input for each lens, or a `Camera`.
    `nadir` covers the tripod with a logo or a blur. Ctrl-C closes the file with what it has.
    """
    rest: dict[str, Any] = dict(options)
    picture = take(rest, StitchOptions)
    encoder: dict[str, Any] = take(rest, EncodeOptions)
    if isinstance(inputs, Camera) and rest:
        raise TypeError(f"{', '.join(rest)}: give that to the Camera instead")
    camera = inputs if isinstance(inputs, Camera) else Camera(inputs, **rest)

    with Pipeline(device) as pipeline:
        port = pipeline._stitch(camera, picture, {"url": output, **encoder})
        if nadir is not None:
            port = port.nadir(None if nadir == "blur" else nadir)
        port.encode(output, **encoder)
