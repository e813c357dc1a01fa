"""What a file says of itself: its streams, and its camera's telemetry."""

import os
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from . import _native
from ._memory import Memory
from ._options import Path
from ._source import missing_file_errors
from ._tensor import Tensor


@dataclass(frozen=True)
class FileInfo:
    """A file's container and streams. Names are FFmpeg's, and text is `""` if unknown."""

    container: str
    codec: str
    pixel_format: str
    size: tuple[int, int]
    """Width and height as stored, before any `rotation`."""
    rotation: int
    """Degrees clockwise by which a player rotates the picture."""
    frame_rate: Fraction
    duration: float
    """Seconds; 0 if unknown."""
    frame_count: int
    """An estimate unless `frame_count_exact`."""
    frame_count_exact: bool
    tracks: int
    """Video tracks of this size."""
    spherical: bool
    capture_time: str
    """ISO 8601."""
    location: tuple[float, float] | None
    """Degrees north and east."""
    audio_codec: str
    audio_channels: int
    audio_rate: int


def file_info(fields: dict[str, Any]) -> FileInfo:
    if not fields.pop("has_place"):
        fields["location"] = None
    return FileInfo(**fields)


def probe(path: Path) -> FileInfo:
    """Describes a video or a still. It opens no device, so a process may fork afterwards."""
    with missing_file_errors(path):
        return file_info(_native.file_describe(os.fsencode(path)))


class Lens(NamedTuple):
    """A factory calibration, in the maker's own model and pixels; see docs/cameras.md."""

    model: str
    parameters: dict[str, tuple[float, ...]]


@dataclass(frozen=True)
class Telemetry:
    """What a camera recorded beside its pictures. Text is `""` if unknown.

    Each series is a read-only float64 tensor with a row for each sample, or with none. The first
    column is the time in seconds after the first frame, and axes are the sensor's own.
    """

    format: str
    """Of the metadata, such as `"GPMF"`."""
    camera: str
    serial_number: str
    firmware: str
    color_profile: str
    imu_orientation: str
    damage: str
    """The first fault in the metadata."""
    projection: str
    readout_time: float
    """Seconds that the rolling shutter takes; 0 if unknown."""
    lenses: list[Lens]
    gyroscope: Tensor
    """Three rates, in rad/s."""
    accelerometer: Tensor
    """Three components, in m/s²."""
    gravity: Tensor
    orientation: Tensor
    """Of the camera: a quaternion w, x, y, z."""
    image_orientation: Tensor
    """Of the picture against the camera."""
    exposure: Tensor
    """Seconds."""
    frame_time: Tensor
    gps: Tensor
    """Degrees north and east; then, each NaN if unknown, metres, m/s, and seconds since 1970."""


# By fwr_series_kind.
_SERIES = (
    "gyroscope accelerometer gravity orientation image_orientation exposure frame_time gps".split()
)


def read_telemetry(path: Path) -> Telemetry:
    """Reads the telemetry of Insta360, GoPro, DJI and Ricoh files, CAMM tracks and .gcsv logs."""
    with missing_file_errors(path):
        handle, fields = _native.telemetry_read(os.fsencode(path))

    lenses = [_native.telemetry_lens(handle, lens) for lens in range(fields["lenses"])]
    fields["lenses"] = [
        Lens(model, {parameter["name"]: parameter["values"] for parameter in parameters})
        for model, parameters in lenses
    ]
    for kind, name in enumerate(_SERIES):
        series = _native.telemetry_series(handle, kind)
        shape = (series["count"], series["stride"])
        fields[name] = Tensor(
            Memory(handle, None), series["rows"], shape, "float64", read_only=True
        )
    return Telemetry(**fields)
