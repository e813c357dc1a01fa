"""The exceptions that the library's statuses become, and its logger."""

import logging

logger = logging.getLogger("frameweir")


class Error(Exception):
    """The base of frameweir's exceptions. The message says what failed, on what, and what to do."""


class UsageError(Error, ValueError):
    """The call or its arguments are wrong."""


class InputError(Error, OSError):
    """An input is missing, unreadable or broken."""


class InputNotFoundError(InputError, FileNotFoundError):
    """An input file does not exist."""


class OutputError(Error, OSError):
    """An output cannot be written, or exists and `overwrite` is not set."""


class UnsupportedError(Error):
    """This build or this hardware cannot do it."""


class OutOfMemoryError(Error, MemoryError):
    """Memory or another resource ran out, on the host or on the device."""


class DeviceError(Error):
    """The driver or a kernel failed."""


class CallbackError(Error):
    """A function of yours failed in a pipeline. Its own exception is the `__cause__`."""


class DeadlockError(Error):
    """The wait could never end, so it was refused."""


class Timeout(Error, TimeoutError):
    """The timeout expired. Nothing changed, so the call may be repeated."""


class Cancelled(Error):
    """The pipeline was aborted, or the job cancelled."""


class Dropped(Error):
    """The job missed its deadline or met a slow sink. A stage raises it to leave its frame out."""


class EndOfStream(Error, EOFError):
    """There are no more frames."""


class DamagedInputWarning(UserWarning):
    """An input was cut short or damaged, and gave the frames that could be decoded."""


# By fwr_status.
STATUS_DROPPED = 4
_ERRORS: dict[int, type[Error]] = {
    1: EndOfStream,
    2: Timeout,
    3: Cancelled,
    STATUS_DROPPED: Dropped,
    16: UsageError,
    17: InputError,
    18: OutputError,
    19: UnsupportedError,
    20: OutOfMemoryError,
    21: DeviceError,
    22: CallbackError,
    23: DeadlockError,
}


def error_of_status(status: int, message: str) -> Error:
    return _ERRORS.get(status, Error)(message)
