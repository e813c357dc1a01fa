"""A graph of stages, from its sources to its end."""

import contextlib
import json
import select
from collections.abc import Callable, Mapping
from typing import Any, Literal, Self, Unpack

from . import _native
from ._camera import Camera, View
from ._device import Device, DeviceLike, get_device
from ._endpoints import Job
from ._errors import Dropped, EndOfStream, Timeout
from ._graph import Graph
from ._input import Input
from ._metadata import FileInfo, file_info
from ._options import DecodeOptions, MemoryKind, Rate, StitchOptions
from ._port import Port, port_of
from ._source import Source, SourceReader, missing_file_errors

Steer = Callable[[int, View], View]


class Decoder(Port):
    """The frames of a file or a stream, as they are stored."""

    @property
    def info(self) -> FileInfo:
        """What the input holds."""
        return file_info(self._graph.call(_native.decoder_describe, self._port))

    def index_at(self, seconds: float) -> int:
        """The number of the frame that is shown then. Raises `EndOfStream` after the last."""
        return self._graph.call(_native.decoder_frame_at, self._port, seconds)


class Pipeline:
    """Stages that run on a device's threads and streams, none of which needs the GIL.

        with frameweir.Pipeline() as pipeline:
            pipeline.decode("in.mp4").scale((1280, 720)).encode("out.mp4")

    It starts with the first push, pull, request or wait. The end of the `with` block finishes it,
    and an exception aborts it. Build it on one thread; afterwards any thread may use it.
    """

    def __init__(
        self,
        device: DeviceLike = None,
        *,
        priority: int = 0,
        memory: int | None = None,
        depth: int | None = None,
        urgent_jobs: int | None = None,
        max_requests: int | None = None,
        trace: bool = False,
        stall_after: float | None = None,
    ) -> None:
        """The options are those of `fwr_pipeline_params`, with `memory` in bytes."""
        options = {
            "priority": priority,
            "memory": memory,
            "depth": depth,
            "urgent_jobs": urgent_jobs,
            "max_requests": max_requests,
            "trace": trace,
            "stall_after": stall_after,
        }
        self._graph = Graph(get_device(device), options)

    @property
    def device(self) -> Device:
        """What it runs on."""
        return self._graph.device

    def decode(
        self,
        source: Source,
        *,
        on_demand: bool = False,
        follow: Decoder | None = None,
        offset: float = 0,
        **options: Unpack[DecodeOptions],
    ) -> Decoder:
        """Adds a source that reads a video, stills or a live stream, and opens it.

        `on_demand` decodes only what `request()` asks for. A decoder that is to `follow` another
        gives the frame nearest in time to each of that one's; it began `offset` seconds later.
        """
        reference = port_of(self._graph, follow) if follow else None
        return self._decode(
            SourceReader(source), reference, {"on_demand": on_demand, "offset": offset, **options}
        )

    def _decode(
        self, reader: SourceReader, reference: int | None, options: Mapping[str, object]
    ) -> Decoder:
        graph = self._graph
        params = {**reader.params(graph.failure_recorder()), **options}
        call = graph.call_abortable if reader.is_stream or options.get("live") else graph.call
        with missing_file_errors(reader.path):
            return Decoder(
                graph, call(lambda handle: _native.add_decoder(handle, reference, params))
            )

    def input(
        self,
        size: tuple[int, int],
        format: str = "rgb24",
        *,
        memory: MemoryKind = "host",
        frame_rate: Rate | None = None,
        time_base: Rate | None = None,
        matrix: Literal["bt601", "bt709", "bt2020"] | None = None,
        range: Literal["limited", "full"] | None = None,
    ) -> Input:
        """Adds a source for arrays in that `memory`.

        Frames follow each other at `frame_rate`, by default 30. With a `time_base`, each brings its
        own `pts`.
        """
        options: dict[str, object] = {
            "size": size,
            "format": format,
            "memory": memory,
            "frame_rate": frame_rate,
            "time_base": time_base,
            "matrix": matrix,
            "range": range,
        }
        return Input(self._graph, self._graph.call(_native.add_input, None, options))

    def stitch(
        self, camera: Camera, *, steer: Steer | None = None, **options: Unpack[StitchOptions]
    ) -> Port:
        """Adds a camera's decoders and a stitcher, after aligning its lenses.

        `steer(index, view)` is called before each frame, and returns the view that it is to have.
        """
        params = {**options, "steer": steer and self._guard_steering(steer)}
        return self._stitch(camera, params, {})

    def _guard_steering(self, steer: Steer) -> Callable[..., View | None]:
        record = self._graph.failure_recorder()

        def guarded(index: int, view: tuple[float, ...]) -> View | None:
            try:
                return View(*map(float, steer(index, View(*view))))
            except BaseException as error:
                record(error)
                return None

        return guarded

    def _stitch(
        self, camera: Camera, params: dict[str, object], encoder: dict[str, object]
    ) -> Port:
        def add(handle: object) -> int:
            with camera._lock, missing_file_errors(camera._missing):
                return _native.add_camera((handle, None, params), camera._handle, encoder)

        return Port(self._graph, self._graph.call_abortable(add))

    def start(self) -> None:
        """Allocates every pool, loads every kernel, opens the outputs and starts, if it has not."""
        self._graph.start()

    def request(
        self,
        index: int,
        *,
        priority: int = 0,
        deadline: float | None = None,
        timeout: float | None = None,
    ) -> Job:
        """Asks the `on_demand` decoders for a frame. Raises `EndOfStream` past the last."""
        self.start()
        options: dict[str, object] = {"priority": priority, "deadline": deadline}
        return Job(self._graph, self._graph.call(_native.request, index, options, timeout))

    def wait(self, timeout: float | None = None) -> None:
        """Waits until the inputs have ended, and every file is complete."""
        self._graph.wait(timeout, end_input=False)

    def finish(self, timeout: float | None = None) -> None:
        """Takes no more pushes or requests, and waits as `wait()` does. Outputs must be pulled."""
        self._graph.wait(timeout, end_input=True)

    def stop(self) -> None:
        """Reads no further. The frames that are inside go on to their sinks."""
        self._graph.call(_native.pipeline_stop)

    def abort(self) -> None:
        """Cancels every frame, and makes every waiting call raise `Cancelled`."""
        self._graph.aborted = True
        self._graph.call(_native.pipeline_abort)

    def close(self) -> None:
        """Aborts it if it still runs, and frees it. Frames that were pulled stay valid."""
        self._graph.close()

    def stats(self) -> dict[str, Any]:
        """Counts, each lane's utilisation, latencies and the bottleneck."""
        stats: dict[str, Any] = json.loads(self._graph.call(_native.pipeline_stats))
        return stats

    def explain(self) -> str:
        """A line for each stage that says what it runs or waits for."""
        return self._graph.call(_native.pipeline_explain)

    def trace(self) -> str:
        """The newest steps as JSON, which Perfetto opens. The pipeline needs `trace=True`."""
        return self._graph.call(_native.pipeline_trace)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """Outputs that Python has stopped pulling end the input, and their frames are discarded."""
        graph = self._graph
        try:
            if kind is None and not graph.closed and graph.has_other_sinks and not graph.aborted:
                if graph.outputs:
                    self._discard_outputs()
                self.finish()
        finally:
            self.close()

    def _discard_outputs(self) -> None:
        graph = self._graph
        if graph.started:
            self.stop()
        self.start()
        with contextlib.suppress(Timeout):
            graph.call(_native.pipeline_wait, True, 0)

        ports = {graph.call(_native.port_fileno, port): port for port in graph.outputs}
        poller = select.poll()
        for descriptor in ports:
            poller.register(descriptor, select.POLLIN)
        while ports:
            for descriptor, _ in poller.poll():
                try:
                    graph.call(_native.pull, ports[descriptor], 0)
                except (Timeout, Dropped):
                    pass
                except EndOfStream:
                    poller.unregister(descriptor)
                    del ports[descriptor]
