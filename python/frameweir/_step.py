"""What a stage that is written in Python gets for each frame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

from ._formats import Image
from ._frame import Frame
from ._graph import Graph
from ._memory import Memory


@dataclass(frozen=True)
class Step:
    """One frame's work. The frames are the pipeline's, and show other pictures after the call."""

    inputs: list[Frame]
    """Read-only."""
    output: Frame
    """It starts with stale pixels, so write every one. A sink has its first input here."""
    index: int
    """The frame's number, from 0; always 0 for a kernel that is `pure`."""
    values: bytes = b""
    """Of a kernel."""
    stream: int = 0
    """For a kernel's `launch`: the `cudaStream_t` on which to queue the work."""


StepFunction: TypeAlias = Callable[[Step], object]


def host_callback(
    graph: Graph, function: StepFunction, time_bases: Sequence[Fraction]
) -> Callable[..., int]:
    device = graph.device

    def run(handle: object, inputs: list[Image], output: Image | None, index: int) -> None:
        memory = Memory(handle, device)
        frames = [
            Frame(memory, image, time_base, index, read_only=True)
            for image, time_base in zip(inputs, time_bases, strict=True)
        ]
        result = frames[0] if output is None else Frame(memory, output, time_bases[0], index)
        function(Step(frames, result, index))

    return graph.callback(run)


def kernel_callback(
    graph: Graph, function: StepFunction, time_base: Fraction
) -> Callable[..., int]:
    device = graph.device

    def run(
        handle: object,
        inputs: list[Image],
        output: Image,
        index: int,
        pts: int,
        tag: int,
        values: bytes,
        stream: int,
    ) -> None:
        memory = Memory(handle, device, on_device=True)

        def frame(image: Image, read_only: bool) -> Frame:
            stamped = {**image, "pts": pts, "tag": tag}
            return Frame(memory, stamped, time_base, index, read_only=read_only)

        frames = [frame(image, True) for image in inputs]
        function(Step(frames, frame(output, False), index, values, stream))

    return graph.callback(run)
