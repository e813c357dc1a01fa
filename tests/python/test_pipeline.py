"""Pipelines: filters, stages in Python, jobs, and how they end."""

import json
import logging
import select
import struct
import threading
from fractions import Fraction

import frameweir
import numpy as np
import pytest
from frameweir._formats import LAYOUTS
from support import TIMEOUT, array, decode_with_ffmpeg, number_of, numbered

SIZE = (200, 120)


def numbers_in(path, size=SIZE):
    return [number_of(picture) for picture in decode_with_ffmpeg(path, size)]


def test_the_end_of_the_block_runs_a_transcode(clip, tmp_path):
    with frameweir.Pipeline() as pipeline:
        sink = pipeline.decode(clip, start=2).scale((100, None)).encode(tmp_path / "out.mp4")
    assert sink.size == (100, 60)
    assert numbers_in(tmp_path / "out.mp4", (100, 60)) == list(range(50, 60))


def test_filters_do_what_numpy_does():
    picture = np.random.default_rng(0).integers(256, size=(120, 200, 3), dtype=np.uint8)
    with frameweir.Pipeline() as pipeline:
        source = pipeline.input(SIZE)
        cases = [
            (source.crop((50, 40), (7, 9)).output(), picture[9:49, 7:57]),
            (source.pad((204, 121), (4, 0)).output(), np.pad(picture, ((0, 1), (4, 0), (0, 0)))),
            (source.flip().output(), picture[:, ::-1]),
            (source.flip("vertical").rotate(90).output(), np.rot90(picture[::-1], -1)),
            (source.convert("bgr24").output(), picture[..., ::-1]),
            (source.tensor().output(), picture.transpose(2, 0, 1)),
        ]
        source.push(picture)
        for output, expected in cases:
            assert np.array_equal(array(output.pull()), expected)


def test_filters_read_their_files(tmp_path):
    corners = [f"{1 - r} {1 - g} {1 - b}" for b in (0, 1) for g in (0, 1) for r in (0, 1)]
    (tmp_path / "negative.cube").write_text("\n".join(["LUT_3D_SIZE 2", *corners, ""]))
    with frameweir.Writer(tmp_path / "logo.png") as writer:
        writer.write(np.full((8, 8, 3), 9, np.uint8))

    with frameweir.Pipeline() as pipeline:
        source = pipeline.input(SIZE)
        negative = source.deinterlace().lut(tmp_path / "negative.cube")
        output = negative.overlay(tmp_path / "logo.png", anchor="top_right").output()
        source.push(numbered(0))
        result = array(output.pull())
    assert result[0, 0].tolist() == [255] * 3 and result[0, -1].tolist() == [9] * 3


@pytest.mark.parametrize("format", [name for name in LAYOUTS if not name.startswith("tensor")])
def test_the_planes_of_every_format_come_back_unchanged(format):
    size, layout, random = (37, 21), LAYOUTS[format], np.random.default_rng(0)
    planes = [random.integers(99, size=p.shape(*size)).astype(layout.dtype) for p in layout.planes]
    with frameweir.Pipeline() as pipeline:
        source = pipeline.input(size, format)
        output = source.output(max_held=1)
        frames = []
        for _ in range(2):  # the second is a copy, with no padding
            source.push(planes)
            frames.append(output.pull())
    for frame in frames:
        for plane, expected in zip(frame.planes, planes, strict=True):
            assert np.array_equal(array(plane), expected)


def test_timestamps_and_tags_travel_with_a_frame():
    with frameweir.Pipeline() as pipeline:
        source = pipeline.input(SIZE, frame_rate=29.97, time_base=Fraction(1, 90000))
        output = source.output()
        job = source.push(numbered(1), pts=45000, tag=12)
        assert select.select([output], [], [], TIMEOUT)[0] == [output]
        frame = output.pull(timeout=0)
        with pytest.raises(TimeoutError):
            output.pull(timeout=0.06)
        pipeline.finish()
        with pytest.raises(frameweir.EndOfStream):
            output.pull()
    assert (frame.time, frame.tag, frame.job) == (0.5, 12, job.id)
    assert output.frame_rate == Fraction(2997, 100)


def test_python_stages_filter_join_and_drop(clip):
    seen = []

    def side_by_side(step):
        if step.index % 2:
            raise frameweir.Dropped
        left, right = map(np.from_dlpack, step.inputs)
        assert not left.flags.writeable
        np.from_dlpack(step.output)[:] = np.hstack([left, right])

    def collect(step):
        halves = np.hsplit(np.from_dlpack(step.inputs[0]), 2)
        seen.append((number_of(halves[0]), number_of(halves[1][:, ::-1]), step.inputs[0].time))

    with frameweir.Pipeline() as pipeline:
        video = pipeline.decode(clip, duration=0.2)
        video.map(side_by_side, more_inputs=[video.flip()], size=(400, 120)).for_each(collect)
    assert seen == [(0, 0, 0), (2, 2, 0.08), (4, 4, 0.16)]


def test_a_stages_results_come_with_the_frame(clip):
    def detect(step):
        np.from_dlpack(step.output)[:] = number_of(step.inputs[0])

    with frameweir.Pipeline() as pipeline:
        video = pipeline.decode(clip, start=2, duration=0.1)
        results = video.map(detect, size=(2, 1), output_format="bytes")
        frames = list(video.output("rgb24", side_data=[results]))
    assert [frame.side_data for frame in frames] == [[b"22"], [b"33"], [b"44"]]


def test_a_stages_exception_is_the_cause_of_the_error(clip):
    kept = []

    def fail(step):
        kept.append(np.from_dlpack(step.inputs[0]))
        raise KeyError("mine")

    with pytest.raises(frameweir.CallbackError, match="fail") as caught:
        with frameweir.Pipeline() as pipeline:
            pipeline.decode(clip, start=1).for_each(fail)
    assert isinstance(caught.value.__cause__, KeyError)
    del caught
    assert number_of(kept[0]) == 25


ADD = """
extern "C" __global__ void add(const __grid_constant__ fwr_kernel_args args) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < args.output.width && y < args.output.height)
        FWR_ROW(unsigned char, args.output, 0, y)[x] =
            FWR_ROW(const unsigned char, args.input[0], 0, y)[x] + *FWR_VALUES(int, args);
}
"""


def add_on_cpu(step):
    amount = struct.unpack("i", step.values)[0]
    np.from_dlpack(step.output)[:] = np.from_dlpack(step.inputs[0]) + amount


def test_a_kernel_gets_each_frames_values():
    def double(values, index, seconds):
        struct.pack_into("i", values, 0, 2 * index)

    with frameweir.Pipeline() as pipeline:
        source = pipeline.input((64, 8), "gray8")
        first = source.kernel(ADD, cpu=add_on_cpu, values=struct.pack("i", 1))
        output = first.kernel(ADD, cpu=add_on_cpu, values=bytes(4), update=double).output()
        results = []
        for values in (None, {first: struct.pack("i", 50)}, None):
            source.push(np.full((8, 64), 10, np.uint8), values=values)
            results += np.unique(array(output.pull())).tolist()
    assert results == [11, 62, 15]


def test_jobs_are_cancelled_and_reordered(clip):
    entered, released = threading.Event(), threading.Event()

    def hold(step):
        entered.set()
        released.wait(TIMEOUT)
        np.from_dlpack(step.output)[:] = np.from_dlpack(step.inputs[0])

    with frameweir.Pipeline(trace=True) as pipeline:
        output = pipeline.decode(clip, on_demand=True).map(hold).output()
        jobs = [pipeline.request(index) for index in (10, 20, 30)]
        assert entered.wait(TIMEOUT)
        assert "hold" in pipeline.explain()
        assert jobs[1].cancel() and not jobs[1].cancel()
        assert jobs[2].set_priority(5)
        released.set()

        assert [number_of(output.pull()) for _ in range(2)] == [10, 30]
        jobs[2].wait()
        with pytest.raises(frameweir.Cancelled):
            jobs[1].wait()
        with pytest.raises(frameweir.EndOfStream):
            pipeline.request(60)
        assert output.counts == (3, 2, 1, 0, 0)
        assert "bottleneck" in pipeline.stats()
        assert json.loads(pipeline.trace())


def test_an_urgent_job_overtakes_those_that_wait(clip):
    with frameweir.Pipeline(urgent_jobs=1) as pipeline:
        output = pipeline.decode(clip, on_demand=True).output("rgb24", any_order=True)
        for index in range(50):
            pipeline.request(index)
        pipeline.request(55, priority=9)
        order = [output.pull().index for _ in range(51)]
    assert sorted(order) == [*range(50), 55] and order[-1] != 55


def test_a_slow_output_may_drop_frames(clip):
    with frameweir.Pipeline() as pipeline:
        source = pipeline.input(SIZE)
        output = source.output(drop="oldest")
        for number in range(100):
            source.push(numbered(number), timeout=TIMEOUT)
        pipeline.stop()
        pulled = [number_of(frame) for frame in output]
        assert pulled[-1] == 99 and output.counts.dropped == 100 - len(pulled) > 0


def test_leaving_outputs_unpulled_still_completes_the_file(clip, tmp_path):
    with frameweir.Pipeline() as pipeline:
        video = pipeline.decode(clip)
        video.encode(tmp_path / "out.mkv")
        output, _ = video.output(), video.flip().output()
        output.pull()
    written = numbers_in(tmp_path / "out.mkv")
    assert written and written == list(range(len(written)))


def test_closing_wakes_a_thread_that_waits():
    pipeline, errors = frameweir.Pipeline(), []
    output = pipeline.input(SIZE).output()
    pipeline.start()

    def pull():
        try:
            output.pull()
        except frameweir.Error as error:
            errors.append(type(error))

    thread = threading.Thread(target=pull)
    thread.start()
    thread.join(0.1)
    pipeline.close()
    thread.join()
    assert errors in ([frameweir.Cancelled], [frameweir.UsageError])


def test_a_mistake_is_raised_where_it_is_made(clip):
    with frameweir.Pipeline() as pipeline, frameweir.Pipeline() as other:
        video = pipeline.decode(clip)
        with pytest.raises(ValueError, match="no port of this pipeline"):
            other.decode(clip).map(print, more_inputs=[video])
        with pytest.raises(ValueError, match="nv12"):
            video.convert("nv13")
        with pytest.raises(ValueError, match="200x120"):
            video.crop((300, 10))
    with pytest.raises(ValueError, match="closed"):
        video.flip()


def test_the_librarys_messages_go_to_logging(caplog):
    with caplog.at_level(logging.INFO, "frameweir"):
        frameweir.Device("auto")
    assert "running on" in caplog.text
