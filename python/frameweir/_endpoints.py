"""The ends of a pipeline: sinks, outputs that are pulled, and the jobs that pass through."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from . import _native
from ._errors import EndOfStream
from ._frame import Frame
from ._graph import Graph
from ._memory import Buffer
from ._options import DropPolicy


class Job:
    """One frame's passage through a pipeline."""

    id: int
    """Counts from 1, as in messages and traces. A pulled frame has it as `job`."""

    def __init__(self, graph: Graph, id: int) -> None:
        self._graph, self.id = graph, id

    def cancel(self) -> bool:
        """Withdraws the steps that have not started, and the frame. False if it is too late."""
        return self._graph.call(_native.job_cancel, self.id)

    def set_priority(self, priority: int) -> bool:
        """Re-ranks the steps that have not started; above 0 is urgent. False if it has ended."""
        return self._graph.call(_native.job_set_priority, self.id, priority)

    def wait(self, timeout: float | None = None) -> None:
        """Waits until it has reached every sink, or else raises `Cancelled` or `Dropped`."""
        self._graph.call(_native.job_wait, self.id, timeout)

    def __repr__(self) -> str:
        return f"<frameweir.Job {self.id}>"


class Counts(NamedTuple):
    """Once a pipeline has ended, `admitted` is the sum of the others."""

    admitted: int
    delivered: int
    cancelled: int
    dropped: int
    failed: int


class Stage:
    """What comes out of a stage; for a sink, what goes in."""

    size: tuple[int, int]
    """Width and height."""
    format: str
    frame_rate: Fraction
    time_base: Fraction
    """Seconds in one unit of a frame's `pts`."""
    frame_count: int
    """An estimate; 0 if unknown."""

    def __init__(self, graph: Graph, port: int) -> None:
        self._graph, self._port = graph, port
        info = graph.call(_native.port_describe, port)
        self.size, self.format = info["size"], info["format"]
        self.frame_rate, self.time_base = info["frame_rate"], info["time_base"]
        self.frame_count = info["frame_count"]
        self._on_device: bool = info["memory"] == "device"

    def __repr__(self) -> str:
        return f"<frameweir.{type(self).__name__} {self.size[0]}x{self.size[1]} {self.format}>"


class Sink(Stage):
    """A stage in which frames end."""

    def __init__(self, graph: Graph, port: int, drop: DropPolicy) -> None:
        super().__init__(graph, port)
        if drop != "never":
            graph.call(_native.port_set_drop, port, {"drop": drop})
        if isinstance(self, Output):
            graph.outputs.append(port)
        else:
            graph.has_other_sinks = True

    @property
    def counts(self) -> Counts:
        """What has become of the frames so far."""
        return Counts(**self._graph.call(_native.port_counts, self._port))


class Output(Sink):
    """A sink that gives its frames to Python. Iterating over it pulls them all."""

    def pull(self, timeout: float | None = None) -> Frame:
        """The next frame. Raises `EndOfStream` after the last, and `Timeout` after so many seconds.

        Any number of frames may be held. Beyond the output's `max_held` they are copies.
        """
        self._graph.start()
        buffer, image, index, job, side_data = self._graph.call(_native.pull, self._port, timeout)
        memory = Buffer(buffer, self._graph.device, self._on_device)
        return Frame(memory, image, self.time_base, index, job=job, side_data=side_data)

    def __iter__(self) -> Iterator[Frame]:
        try:
            while True:
                yield self.pull()
        except EndOfStream:
            self._graph.warn_of_damage()

    def fileno(self) -> int:
        """For `select` and asyncio: it is readable while `pull()` would not wait."""
        self._graph.start()
        return self._graph.call(_native.port_fileno, self._port)
