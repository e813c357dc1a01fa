"""What keeps a tensor's memory valid, and learns which CUDA streams use it."""

from collections.abc import Callable
from functools import partial

from . import _native
from ._device import Device


class Memory:
    """Memory that lasts as long as `owner`, and whose reuse waits for no stream."""

    def __init__(self, owner: object, device: Device | None, on_device: bool = False) -> None:
        self.owner = owner
        self.device = device
        self.gpu = device if on_device and device and device.id != "cpu" else None

    def use_stream(self, stream: int) -> None:
        """Says that work on the stream will use the memory."""


class Buffer(Memory):
    """A `fwr_buffer`."""

    @classmethod
    def allocate(cls, device: Device, on_device: bool, size: int) -> tuple["Buffer", int]:
        """Also returns its address."""
        handle, address = _native.buffer_create(device._handle, on_device, max(size, 1))
        return cls(handle, device, on_device), address

    def use_stream(self, stream: int) -> None:
        _native.buffer_use_stream(self.owner, stream)


class SingleStreamMemory(Memory):
    """Memory for which the library polls one stream. Any others are waited for here."""

    def __init__(
        self, owner: object, device: Device, on_device: bool, set_stream: Callable[[int], None]
    ) -> None:
        super().__init__(owner, device, on_device)
        self._set_stream = set_stream
        self._streams: list[int] = []

    def use_stream(self, stream: int) -> None:
        if not self._streams:
            self._set_stream(stream)
        if stream not in self._streams:
            self._streams.append(stream)

    def wait_for_other_streams(self) -> None:
        while self.gpu and len(self._streams) > 1:
            _native.stream_synchronize(self.gpu._handle, self._streams.pop())

    def __del__(self) -> None:
        self.wait_for_other_streams()


def batch_memory(handle: object, device: Device) -> Memory:
    """That of a batch of the clip loader or the batcher."""
    return SingleStreamMemory(handle, device, True, partial(_native.batch_set_stream, handle))
