"""The native pipeline that a `Pipeline` and its ports share: its lifetime and its errors."""

import contextlib
import threading
import warnings
import weakref
from collections.abc import Callable, Mapping
from typing import Any, Concatenate, ParamSpec, TypeVar

from . import _exit, _native
from ._device import Device
from ._errors import STATUS_DROPPED, DamagedInputWarning, Dropped, Error, InputError, UsageError

P = ParamSpec("P")
T = TypeVar("T")

_FAILED = -1


class Graph:
    """The native pipeline holds the user's functions where the garbage collector cannot see them.

    So what wraps those functions refers to its graph only weakly.
    """

    def __init__(self, device: Device, options: Mapping[str, object]) -> None:
        self.device = device
        self.started = self.aborted = False
        self.finishes_at_exit = False
        self.outputs: list[int] = []
        self.has_other_sinks = False
        self._handle: object = _native.pipeline_create(device._handle, dict(options))
        self._failure: BaseException | None = None
        self._start_lock = threading.Lock()
        _exit.running.add(self)

    @property
    def closed(self) -> bool:
        return self._handle is None

    @property
    def handle(self) -> object:
        handle = self._handle
        if handle is None:
            raise UsageError("the pipeline is closed")
        return handle

    def call(
        self, function: Callable[Concatenate[object, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Calls a native function of the pipeline. A callback's exception is its error's cause."""
        try:
            return function(self.handle, *args, **kwargs)
        except Error as error:
            raise error from self._failure

    def call_abortable(self, function: Callable[[object], T]) -> T:
        """For a call with no timeout, which only an abort can end: Ctrl-C aborts the pipeline."""
        if threading.current_thread() is not threading.main_thread():
            return self.call(function)

        results: list[T] = []
        errors: list[BaseException] = []
        done = threading.Event()

        def run() -> None:
            try:
                results.append(self.call(function))
            except BaseException as error:
                errors.append(error)
            done.set()

        try:
            threading.Thread(target=run, name="frameweir-open", daemon=True).start()
            done.wait()
        except BaseException:
            self.call(_native.pipeline_abort)
            raise
        if errors:
            raise errors.pop()
        return results[0]

    def start(self) -> None:
        if not self.started:
            with self._start_lock:
                if not self.started:
                    self.call(_native.pipeline_start)
                    self.started = True

    def wait(self, timeout: float | None, end_input: bool) -> None:
        self.start()
        self.call(_native.pipeline_wait, end_input, timeout)
        self.warn_of_damage()

    def warn_of_damage(self) -> None:
        try:
            self.call(_native.pipeline_check_inputs)
        except InputError as error:
            warnings.warn(str(error), DamagedInputWarning, stacklevel=4)

    def close(self) -> None:
        """The native pipeline is freed once no call and no callback's frame refers to it."""
        handle, self._handle = self._handle, None
        if handle is not None:
            _native.pipeline_abort(handle)
            with contextlib.suppress(Error):
                _native.pipeline_wait(handle, False, None)

    def _close_at_exit(self) -> None:
        if self.finishes_at_exit:
            with contextlib.suppress(Error):
                self.wait(None, end_input=True)
        self.close()

    def failure_recorder(self) -> Callable[[BaseException], None]:
        reference = weakref.ref(self)

        def record(error: BaseException) -> None:
            if (graph := reference()) and not graph._failure:
                graph._failure = error

        return record

    def callback(self, function: Callable[..., object]) -> Callable[..., int]:
        """Makes `function(handle, ...)` return a status to the library, and never raise."""
        reference, record = weakref.ref(self), self.failure_recorder()

        def run(*args: Any) -> int:
            graph = reference()
            handle = graph and graph._handle
            del graph
            try:
                if handle is None:
                    return STATUS_DROPPED
                function(handle, *args)
            except Dropped:
                return STATUS_DROPPED
            except BaseException as error:
                record(error)
                return _FAILED
            return 0

        return run
