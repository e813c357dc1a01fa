"""What a decoder reads: a path, bytes, or a binary file."""

import contextlib
import io
import os
import pathlib
import threading
from collections.abc import Callable, Iterator
from typing import BinaryIO, TypeAlias

from ._errors import InputError, InputNotFoundError
from ._options import Path

Source: TypeAlias = Path | bytes | bytearray | memoryview | BinaryIO | io.IOBase
"""A path or a URL, the bytes of a file, or a file that is open for reading in binary mode."""


class SourceReader:
    """A source as the library takes it. Decoders may share one, unless it `is_stream`."""

    def __init__(self, source: Source) -> None:
        self.path: str | None = None
        self.is_stream = False
        self._params: dict[str, object]
        self._read: Callable[[int, int], bytes] | None = None

        if isinstance(source, str | os.PathLike):
            self.path = os.fsdecode(source)
            self.is_stream = self.path == "-" or _is_pipe(self.path)
            self._params = {"url": self.path}
        elif isinstance(source, bytes | bytearray | memoryview):
            if not len(source):
                raise InputError("the input has no bytes")
            self._params = {"data": source}
        elif hasattr(source, "read") and not isinstance(source, io.TextIOBase):
            self.is_stream = not (hasattr(source, "seekable") and source.seekable())
            name = getattr(source, "name", None)
            self._params = {
                "url": name if isinstance(name, str) else None,
                "length": 0 if self.is_stream else source.seek(0, os.SEEK_END),
            }
            self._read = _reader(source, self.is_stream)
        else:
            raise TypeError(f"a video is a path, bytes or a binary file, not {source!r:.80}")

    def params(self, on_error: Callable[[BaseException], None]) -> dict[str, object]:
        """`on_error` is told why the file could not be read."""
        read = self._read
        if read is None:
            return self._params

        def guarded(position: int, size: int) -> bytes | None:
            try:
                return read(position, size)
            except Exception as error:
                on_error(error)
                return None

        return {**self._params, "read": guarded}


def _is_pipe(path: str) -> bool:
    try:
        return pathlib.Path(path).is_fifo()
    except OSError:
        return False


def _reader(file: BinaryIO | io.IOBase, is_stream: bool) -> Callable[[int, int], bytes]:
    lock = threading.Lock()
    # A buffered stream's read() would wait until it has the whole size.
    read_some: Callable[..., bytes] = getattr(file, "read1", file.read)

    def read(position: int, size: int) -> bytes:
        with lock:
            if not is_stream:
                file.seek(position)
            return bytes(read_some(size))

    return read


@contextlib.contextmanager
def missing_file_errors(path: Path | None) -> Iterator[None]:
    """Lets `except FileNotFoundError` catch the failure to read a path that does not exist."""
    try:
        yield
    except InputError as error:
        if path is None or "://" in os.fsdecode(path) or path == "-" or os.path.lexists(path):
            raise
        raise InputNotFoundError(*error.args) from None
