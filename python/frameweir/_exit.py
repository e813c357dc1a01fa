"""Ends the library's work while Python can still take its calls, and the driver is still there."""

import atexit
import weakref
from typing import Protocol

from . import _native
from ._device import abandon_devices


class _HasThreads(Protocol):
    def _close_at_exit(self) -> None: ...


running: weakref.WeakSet[_HasThreads] = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    abandon_devices()
    try:
        for each in list(running):
            each._close_at_exit()
    finally:
        _native.set_exiting()
