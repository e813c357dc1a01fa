"""A recording or a live feed from the lenses of a 360° camera."""

import os
import threading
from collections.abc import Sequence
from typing import NamedTuple, Unpack

from . import _native
from ._options import CameraOptions, DecodeOptions, Path, take
from ._source import missing_file_errors


class CameraInput(NamedTuple):
    """One of a camera's files or streams."""

    url: str
    offset: float
    """Seconds by which it began after the first."""
    drift: float
    """Of its clock against the first one's."""
    then: list[str]
    """The files that continue it."""


class Calibration(NamedTuple):
    """Errors are the median over the control `points`, in pixels."""

    points: int
    frames: int
    error_before: float
    error_after: float


class View(NamedTuple):
    """Where a stitched frame looks, in degrees. A `fov` of 0 is the stitcher's own."""

    yaw: float = 0
    pitch: float = 0
    roll: float = 0
    fov: float = 0


class OpenCameraOptions(CameraOptions, DecodeOptions, total=False):
    """What the camera is, and how each of its inputs is read."""


class Camera:
    """The inputs of a 360° camera, with the lenses in each, for `Pipeline.stitch()`."""

    def __init__(
        self, inputs: Path | Sequence[Path] = (), **options: Unpack[OpenCameraOptions]
    ) -> None:
        """Takes one file of a known camera, or an input for each lens; default: a `rig`'s files."""
        paths = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
        rest = dict(options)
        camera = {"inputs": paths, **take(rest, CameraOptions)}
        self._lock = threading.Lock()
        self._missing = next((path for path in paths if not os.path.lexists(path)), None)
        with missing_file_errors(self._missing):
            self._handle = _native.camera_open(camera, rest)

    @property
    def lenses(self) -> int:
        """Their number."""
        with self._lock:
            return _native.camera_describe(self._handle)[0]

    @property
    def inputs(self) -> list[CameraInput]:
        """Those that were given, and those that were found beside them."""
        with self._lock:
            return [CameraInput(**fields) for fields in _native.camera_describe(self._handle)[1]]

    def set_offset(self, input: int, seconds: float) -> None:
        """Says how many seconds after input 0 a later input began; negative if before."""
        with self._lock:
            _native.camera_set_offset(self._handle, input, seconds)

    def sync_audio(self) -> None:
        """Finds the offsets that were not set, by cross-correlating the inputs' audio."""
        with self._lock:
            _native.camera_sync_audio(self._handle)

    def calibrate(self, rig: Path, *, overwrite: bool = False) -> Calibration:
        """Fits the lenses to a few frames, and saves the result as a .pto file."""
        with self._lock:
            return Calibration(
                **_native.camera_calibrate(self._handle, os.fsencode(rig), overwrite)
            )
