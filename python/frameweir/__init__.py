"""Video on the GPU: files and cameras to tensors, tensors to video, and 360° stitching.

    with frameweir.open("clip.mp4") as video:
        rgb = torch.from_dlpack(video[120])

It needs neither PyTorch nor a GPU. Sizes are width and height, and times are seconds. The library's
messages go to the logger "frameweir".
"""

from . import _native
from ._batcher import BatchedFrame, Batcher, FrameBatch, TensorMapping, tensor_mapping
from ._camera import Calibration, Camera, CameraInput, View
from ._clips import Clip, ClipBatch, ClipLoader, load_clips
from ._device import Device, cuda_device_count, get_device
from ._endpoints import Counts, Job, Output, Sink
from ._errors import (
    CallbackError,
    Cancelled,
    DamagedInputWarning,
    DeadlockError,
    DeviceError,
    Dropped,
    EndOfStream,
    Error,
    InputError,
    InputNotFoundError,
    OutOfMemoryError,
    OutputError,
    Timeout,
    UnsupportedError,
    UsageError,
)
from ._frame import Frame, Frames
from ._input import Input
from ._metadata import FileInfo, Lens, Telemetry, probe, read_telemetry
from ._options import CameraOptions, DecodeOptions, EncodeOptions, StitchOptions, TensorOptions
from ._pipeline import Decoder, Pipeline
from ._port import Port
from ._step import Step
from ._stitch import stitch
from ._tensor import Tensor
from ._video import Video, open
from ._writer import Writer

__version__ = _native.version()

__all__ = [
    "BatchedFrame",
    "Batcher",
    "Calibration",
    "CallbackError",
    "Camera",
    "CameraInput",
    "CameraOptions",
    "Cancelled",
    "Clip",
    "ClipBatch",
    "ClipLoader",
    "Counts",
    "DamagedInputWarning",
    "DeadlockError",
    "DecodeOptions",
    "Decoder",
    "Device",
    "DeviceError",
    "Dropped",
    "EncodeOptions",
    "EndOfStream",
    "Error",
    "FileInfo",
    "Frame",
    "FrameBatch",
    "Frames",
    "Input",
    "InputError",
    "InputNotFoundError",
    "Job",
    "Lens",
    "OutOfMemoryError",
    "Output",
    "OutputError",
    "Pipeline",
    "Port",
    "Sink",
    "Step",
    "StitchOptions",
    "Telemetry",
    "Tensor",
    "TensorMapping",
    "TensorOptions",
    "Timeout",
    "UnsupportedError",
    "UsageError",
    "Video",
    "View",
    "Writer",
    "cuda_device_count",
    "get_device",
    "load_clips",
    "open",
    "probe",
    "read_telemetry",
    "stitch",
    "tensor_mapping",
]

# Tracebacks and help() then show the names that users write.
for _name in __all__:
    globals()[_name].__module__ = __name__
