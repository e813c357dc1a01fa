"""Devices, of which a process opens each once, and CUDA streams as other libraries give them."""

import os
import re
import threading
from typing import Protocol, TypeAlias

from . import _native
from ._errors import UsageError


class Device:
    """A CUDA GPU or the CPU. `get_device()` returns the one that the whole process shares.

    Pipelines on one device share its decoders, copy engines and streams, by priority. A GPU is used
    through its primary context, as PyTorch, CuPy and JAX use it.
    """

    id: str
    """`"cpu"`, or such as `"cuda:0"`, which PyTorch takes too."""
    name: str
    """The GPU's name, or the CPU's instruction set."""
    memory: int
    """Bytes."""
    copy_engines: int

    def __init__(
        self, name: str = "auto", *, threads: int | None = None, cache_size: int = 512 << 20
    ) -> None:
        """Opens a device of its own.

        `threads` run its CPU kernels; default: one for each core. It keeps up to `cache_size` bytes
        of freed device memory, and again of host memory, so that the next video opens sooner.
        """
        match = re.fullmatch(r"(auto|cpu)|cuda(?::(\d+))?", name)
        if not match:
            raise UsageError(f"a device is 'auto', 'cpu', 'cuda' or 'cuda:N', not {name!r}")
        self._handle = _native.device_open(
            {
                "kind": match[1] or "cuda",
                "index": int(match[2] or 0),
                "threads": threads,
                "cache_size": cache_size,
            }
        )
        info = _native.device_describe(self._handle)
        self.id, self.name, self.memory = info["id"], info["name"], info["memory"]
        self.copy_engines = info["copy_engines"]
        self._index: int = info["index"]

    def __repr__(self) -> str:
        return f"<frameweir.Device {self.id}: {self.name}>"

    def __reduce__(self) -> tuple[object, ...]:
        return get_device, (self.id,)


class _ForeignDevice(Protocol):
    @property
    def type(self) -> str: ...


DeviceLike: TypeAlias = Device | str | _ForeignDevice | None
"""A `Device`, its name, or a `torch.device`. None is the first GPU, or without one the CPU."""

_devices: dict[str, Device] = {}
_lock = threading.Lock()


def get_device(device: DeviceLike = None) -> Device:
    """The process's device of that name, which is opened at its first use and stays open."""
    if isinstance(device, Device):
        return device
    name = "auto" if device is None else str(device)
    name = "cuda:0" if name == "cuda" or (name == "auto" and "cuda:0" in _devices) else name
    with _lock:
        if name not in _devices:
            opened = Device(name)
            _devices[name] = _devices.setdefault(opened.id, opened)
        return _devices[name]


def cuda_device_count() -> int:
    """The number of GPUs. This starts CUDA, which then does not work in a forked child."""
    return _native.cuda_device_count()


def abandon_devices() -> None:
    """Leaves their memory and decoders to the end of the process, which frees them sooner."""
    for device in list(_devices.values()):
        _native.device_abandon(device._handle)


def _forget_devices() -> None:
    global _lock
    _lock = threading.Lock()
    _devices.clear()


os.register_at_fork(after_in_child=_forget_devices)


class _TorchStream(Protocol):
    @property
    def cuda_stream(self) -> int: ...


class _CupyStream(Protocol):
    @property
    def ptr(self) -> int: ...


Stream: TypeAlias = int | _TorchStream | _CupyStream
"""A `cudaStream_t` as an int, or a stream of PyTorch or CuPy."""

LEGACY_STREAM = 1
_PER_THREAD_STREAM = 2


def stream_handle(stream: Stream | None) -> int:
    """The handle by DLPack's numbering, in which the default stream is 1, as it is for the driver.

    A thread's own default stream has no meaning on the thread that frees a tensor. The legacy one
    waits for those of all threads, so it stands in.
    """
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if handle is not None and not isinstance(handle, int):
        raise TypeError(f"a stream is an int, or one of PyTorch or CuPy, not {stream!r}")
    return handle if handle and handle != _PER_THREAD_STREAM else LEGACY_STREAM
