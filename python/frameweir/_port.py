"""A stage's output, and the filters and sinks that can follow it."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, Unpack

from . import _native
from ._endpoints import Output, Sink, Stage
from ._errors import UsageError
from ._graph import Graph
from ._options import (
    DropPolicy,
    EncodeOptions,
    MemoryKind,
    Path,
    Size,
    Target,
    TensorOptions,
    tensor_params,
)
from ._step import StepFunction, host_callback, kernel_callback

AddStage = Callable[[object, int | None, dict[str, object]], int]


def port_of(graph: Graph, stage: Stage) -> int:
    if not isinstance(stage, Stage) or stage._graph is not graph:
        raise UsageError(f"{stage!r} is no port of this pipeline")
    return stage._port


class Port(Stage):
    """The frames of a stage. Each method adds a stage that takes them; call several to fan out.

    Uploads, downloads and conversions are inserted where two stages disagree.
    """

    def _add(self, add: AddStage, options: Mapping[str, object]) -> int:
        return self._graph.call(add, self._port, dict(options))

    def _filter(self, add: AddStage, /, **options: object) -> "Port":
        return Port(self._graph, self._add(add, options))

    def convert(
        self,
        format: str | None = None,
        *,
        matrix: Literal["bt601", "bt709", "bt2020"] | None = None,
        range: Literal["limited", "full"] | None = None,
    ) -> "Port":
        """Changes the pixel format or the colour. HDR that goes down to 8 bits is tone-mapped."""
        return self._filter(_native.add_convert, format=format, matrix=matrix, range=range)

    def scale(self, size: Size) -> "Port":
        """Resizes with a bicubic filter, antialiased."""
        return self._filter(_native.add_scale, size=size)

    def crop(self, size: Size, position: tuple[int, int] = (0, 0)) -> "Port":
        """Keeps the rectangle whose top left pixel is at `position`."""
        return self._filter(_native.add_crop, size=size, position=position)

    def pad(
        self,
        size: tuple[int, int],
        position: tuple[int, int] | Literal["letterbox", "center"] = "letterbox",
        *,
        color: tuple[int, int, int] = (0, 0, 0),
    ) -> "Port":
        """Puts the picture in a frame of that size: scaled to fit, in the middle, or at a point."""
        at = None if isinstance(position, str) else position
        placement = "at" if at else position
        return self._filter(
            _native.add_pad, size=size, placement=placement, position=at, color=color
        )

    def flip(self, direction: Literal["horizontal", "vertical", "both"] = "horizontal") -> "Port":
        """Mirrors the picture."""
        return self._filter(_native.add_flip, direction=direction)

    def rotate(self, degrees: int) -> "Port":
        """Rotates clockwise, by a multiple of 90 degrees."""
        return self._filter(_native.add_rotate, degrees=degrees)

    def upright(self) -> "Port":
        """Applies a video's rotation or a still's EXIF orientation."""
        return self._filter(_native.add_upright)

    def deinterlace(self, *, only_tagged: bool = False) -> "Port":
        """Makes each frame progressive; with `only_tagged`, those that say they are interlaced."""
        return self._filter(_native.add_deinterlace, only_tagged=only_tagged)

    def lut(self, file: Path) -> "Port":
        """Applies the colour lookup table of a .cube file."""
        return self._filter(_native.add_lut, file=file)

    def overlay(
        self,
        file: Path,
        *,
        position: tuple[int, int] = (0, 0),
        anchor: Literal[
            "top_left", "top_right", "bottom_left", "bottom_right", "center"
        ] = "top_left",
        size: Size | None = None,
        opacity: float | None = None,
    ) -> "Port":
        """Lays a still over each frame, `position` pixels inwards from the `anchor`."""
        return self._filter(
            _native.add_overlay,
            file=file,
            position=position,
            anchor=anchor,
            size=size,
            opacity=opacity,
        )

    def nadir(self, logo: Path | None = None, *, degrees: float | None = None) -> "Port":
        """On a stitcher's port: covers the tripod with a logo or a blur, by default up to 30°."""
        return self._filter(_native.add_nadir, logo=logo, degrees=degrees)

    def tensor(self, **options: Unpack[TensorOptions]) -> "Port":
        """Makes each frame a dense RGB tensor: cropped, resized and normalised in one kernel."""
        return self._filter(_native.add_tensor, **tensor_params(options))

    def kernel(
        self,
        source: str | None = None,
        *,
        file: Path | None = None,
        module: bytes | None = None,
        launch: StepFunction | None = None,
        cpu: StepFunction | None = None,
        entry: str | None = None,
        options: Sequence[str] = (),
        block: tuple[int, int, int] | None = None,
        grid: tuple[int, int, int] | None = None,
        shared_size: int = 0,
        scratch_size: int = 0,
        values: bytes | None = None,
        update: Callable[[bytearray, int, float], object] | None = None,
        pure: bool = False,
        more_inputs: Sequence["Port"] = (),
        format: str | None = None,
        size: Size | None = None,
        output_format: str | None = None,
        name: str | None = None,
    ) -> "Port":
        """Adds a filter that runs your code on frames in device memory; see docs/kernels.md.

        For a GPU, give one of `source` (CUDA C++), `file` (that, PTX or a cubin), `module` (PTX or
        a cubin), or `launch`, a function that queues work on its step's `stream`. On the CPU device
        `cpu` runs instead.

        The inputs are converted to `format`, and the output has `size` and `output_format`. Each
        frame has its own copy of `values`, which `update(values, index, seconds)` may change in
        place. Frames of a `pure` kernel, whose output depends on nothing else, run concurrently.
        """
        graph = self._graph
        return self._filter(
            _native.add_kernel,
            source=source,
            file=file,
            module=module,
            launch=launch and kernel_callback(graph, launch, self.time_base),
            cpu=cpu and kernel_callback(graph, cpu, self.time_base),
            entry=entry,
            options=options,
            block=block,
            grid=grid,
            shared_size=shared_size,
            scratch_size=scratch_size,
            values=values,
            update=update and graph.callback(lambda _, *args: update(*args)),
            pure=pure,
            more_inputs=[port_of(graph, port) for port in more_inputs],
            format=format,
            size=size,
            output_format=output_format,
            name=name,
        )

    def _host_stage(
        self, function: StepFunction, more_inputs: Sequence["Port"], **options: object
    ) -> int:
        ports = [port_of(self._graph, port) for port in more_inputs]
        time_bases = [port.time_base for port in (self, *more_inputs)]
        return self._add(
            _native.add_host_stage,
            {
                "run": host_callback(self._graph, function, time_bases),
                "name": getattr(function, "__name__", None),
                "more_inputs": ports,
                **options,
            },
        )

    def map(
        self,
        function: StepFunction,
        *,
        more_inputs: Sequence["Port"] = (),
        format: str | None = "rgb24",
        size: Size | None = None,
        output_format: str | None = None,
    ) -> "Port":
        """Adds a filter whose function fills its step's `output`, in host memory.

        It is called for each frame in order, on a thread of its own, and may raise `Dropped` to
        leave the frame out. The inputs are converted to `format`, unless that is None.
        """
        port = self._host_stage(
            function, more_inputs, format=format, size=size, output_format=output_format
        )
        return Port(self._graph, port)

    def for_each(
        self,
        function: StepFunction,
        *,
        more_inputs: Sequence["Port"] = (),
        format: str | None = "rgb24",
        drop: DropPolicy = "never",
    ) -> Sink:
        """Adds a sink that calls a function as `map()` does."""
        port = self._host_stage(function, more_inputs, format=format, sink=True)
        return Sink(self._graph, port, drop)

    def encode(
        self, target: Target, *, drop: DropPolicy = "never", **options: Unpack[EncodeOptions]
    ) -> Sink:
        """Adds a sink that writes a video, stills or a stream, with the input's audio and metadata.

        A binary file is written to as a pipe is, and needs a `muxer` unless its name tells. With a
        `drop` policy, a sink that is too slow loses frames and holds up nothing.
        """
        params: dict[str, object] = {"url": target, **options}
        if not isinstance(target, str | os.PathLike):
            write, name = target.write, getattr(target, "name", None)
            params["url"] = name if isinstance(name, str) else None
            params["write"] = self._graph.callback(lambda _, data: write(data))
        return Sink(self._graph, self._add(_native.add_encoder, params), drop)

    def output(
        self,
        format: str | None = None,
        *,
        memory: MemoryKind = "device",
        max_held: int = 3,
        any_order: bool = False,
        side_data: Sequence["Port"] = (),
        drop: DropPolicy = "never",
    ) -> Output:
        """Adds a sink to pull frames from, in `format` or else as they come.

        Up to `max_held` frames at a time are given with no copy. With `any_order`, urgent jobs
        overtake others. Each frame comes with what the ports in `side_data` made in its job:
        tensors, or a stage's own results in the `output_format` `"bytes"`.
        """
        options = {
            "format": format,
            "memory": memory,
            "max_held": max_held + 1,
            "any_order": any_order,
            "side_data": [port_of(self._graph, port) for port in side_data],
        }
        return Output(self._graph, self._add(_native.add_output, options), drop)
