"""Arrays in the library's memory, and the exchange of arrays through DLPack."""

import math
import operator
from collections.abc import Iterator
from typing import Any, NoReturn, Protocol, SupportsIndex

from . import _native
from ._device import get_device, stream_handle
from ._errors import UsageError
from ._memory import Buffer, Memory

# DLDeviceType, and the flags of a versioned tensor.
_CPU, _CUDA, _CUDA_HOST, _CUDA_MANAGED = 1, 2, 3, 13
_READ_ONLY, _IS_COPIED = 1, 2
_NO_STREAM = -1

# DLDataTypeCode and bits.
_DTYPES = {
    "uint8": (1, 8),
    "uint16": (1, 16),
    "float16": (2, 16),
    "float32": (2, 32),
    "float64": (2, 64),
}
_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}


class SupportsDLPack(Protocol):
    """An array of NumPy, PyTorch, CuPy, JAX or frameweir."""

    def __dlpack__(self, *, stream: Any = None) -> Any: ...
    def __dlpack_device__(self) -> tuple[Any, int]: ...


def item_size(dtype: str) -> int:
    return _DTYPES[dtype][1] // 8


def dense_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(math.prod(shape[i + 1 :]) for i in range(len(shape)))


class Tensor:
    """An array in host or device memory, for `torch.from_dlpack()` and its likes.

    They make no copy. The memory is valid as long as this object or any array made from it exists,
    whatever becomes of the video or the pipeline. On a GPU it is then reused only after the work
    that is on the stream for which the array was made.
    """

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    """In elements."""
    dtype: str
    """Such as `"uint8"`."""
    data_ptr: int
    """The address of the first element."""

    def __init__(
        self,
        memory: Memory,
        data_ptr: int,
        shape: tuple[int, ...],
        dtype: str,
        strides: tuple[int, ...] | None = None,
        read_only: bool = False,
    ) -> None:
        self._memory = memory
        self._read_only = read_only
        self.data_ptr, self.shape, self.dtype = data_ptr, shape, dtype
        self.strides = dense_strides(shape) if strides is None else strides

    @property
    def device(self) -> str:
        """Where the memory is: `"cpu"`, or such as `"cuda:0"`."""
        return self._memory.gpu.id if self._memory.gpu else "cpu"

    def cpu(self) -> "Tensor":
        """This tensor if it is in host memory, and else a copy there."""
        return self._copy(on_device=False) if self._memory.gpu else self

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: SupportsIndex) -> "Tensor":
        """A view of one item of the first dimension."""
        self._check_array()
        offset = range(len(self))[operator.index(index)] * self.strides[0] * item_size(self.dtype)
        return Tensor(
            self._memory,
            self.data_ptr + offset,
            self.shape[1:],
            self.dtype,
            self.strides[1:],
            self._read_only,
        )

    def __iter__(self) -> Iterator["Tensor"]:
        return map(self.__getitem__, range(len(self)))

    def __dlpack_device__(self) -> tuple[int, int]:
        return (_CUDA, self._memory.gpu._index) if self._memory.gpu else (_CPU, 0)

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[Any, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        self._check_array()
        moved = dl_device is not None and tuple(dl_device) != self.__dlpack_device__()
        if moved and (copy is False or dl_device != (_CPU, 0)):
            raise BufferError(f"the tensor is on {self.device}, and is copied only to the host")
        tensor = self._copy(on_device=not moved) if moved or copy else self

        # The pixels are complete, so the consumer's stream has nothing to wait for.
        if tensor._memory.gpu and stream != _NO_STREAM:
            tensor._memory.use_stream(stream_handle(stream))
        return _native.dlpack_export(
            tensor._memory,
            tensor.data_ptr,
            tensor.shape,
            tensor.strides,
            _DTYPES[tensor.dtype],
            tensor.__dlpack_device__(),
            max_version is not None and max_version[0] >= 1,
            _READ_ONLY * tensor._read_only | _IS_COPIED * (tensor is not self),
        )

    @property
    def __array_interface__(self) -> dict[str, object]:
        self._check_array()
        if self._memory.gpu:
            raise TypeError(f"the tensor is on {self.device}; call its cpu() first")
        size = item_size(self.dtype)
        return {
            "version": 3,
            "data": (self.data_ptr, self._read_only),
            "typestr": f"<{self.dtype[0]}{size}",
            "shape": self.shape,
            "strides": tuple(stride * size for stride in self.strides),
        }

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a frameweir tensor cannot be pickled; in a DataLoader's worker, "
            "return torch.from_dlpack(tensor).clone()"
        )

    def __repr__(self) -> str:
        shape = "x".join(map(str, self.shape))
        return f"<frameweir.{type(self).__name__} {shape} {self.dtype} on {self.device}>"

    def _check_array(self) -> None:
        """Raises if the memory is not one array."""

    def _is_dense_from(self, dim: int) -> bool:
        dims = zip(self.shape, self.strides, dense_strides(self.shape), strict=True)
        return all(size == 1 or stride == dense for size, stride, dense in list(dims)[dim:])

    def _copy(self, on_device: bool) -> "Tensor":
        self._check_array()
        size = math.prod(self.shape) * item_size(self.dtype)
        device = self._memory.device or get_device("cpu")
        buffer, address = Buffer.allocate(device, on_device and bool(self._memory.gpu), size)
        if size:
            self._write_to(buffer, 0)
        return Tensor(buffer, address, self.shape, self.dtype)

    def _write_to(self, buffer: Buffer, offset: int) -> None:
        """Copies the elements there, with no padding."""
        size = item_size(self.dtype)
        row_size = math.prod(self.shape[1:]) * size
        if not self._is_dense_from(1):
            for i in range(len(self)):
                Tensor.__getitem__(self, i)._write_to(buffer, offset + i * row_size)
            return
        rows = self.shape[0] if self.shape else 1
        _native.buffer_write(
            buffer.owner,
            {
                "offset": offset,
                "data": self.data_ptr,
                "row_size": row_size,
                "rows": rows,
                "stride": self.strides[0] * size if rows > 1 else None,
                "memory": "device" if self._memory.gpu else "host",
            },
        )


def gpu_of(array: SupportsDLPack) -> str | None:
    """The name of the GPU that has the array; None for host memory."""
    if not hasattr(array, "__dlpack_device__"):
        raise TypeError(f"a {type(array).__name__} is no array; pass one that supports DLPack")
    kind, index = array.__dlpack_device__()
    if kind not in (_CPU, _CUDA, _CUDA_HOST, _CUDA_MANAGED):
        raise UsageError(f"the array is on a device of DLPack's type {kind}; move it to the host")
    return f"cuda:{index}" if kind in (_CUDA, _CUDA_MANAGED) else None


def import_tensor(array: SupportsDLPack, stream: int) -> Tensor:
    """A view of another library's array. On a GPU, its pending writes are ordered before `stream`.

    The view does not know its device, so it serves only for its address and its layout.
    """
    export: Any = array.__dlpack__
    ordering = {"stream": stream} if gpu_of(array) else {}
    try:
        capsule = export(max_version=(1, 0), **ordering)
    except TypeError:
        capsule = export(**ordering)
    address, shape, strides, (code, bits) = _native.dlpack_describe(capsule)
    dtype = f"{_KINDS.get(code, 'unknown')}{bits}"
    return Tensor(Memory(capsule, None), address, shape, dtype, strides)
