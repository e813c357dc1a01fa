"""Memory that is shared with NumPy, and over the fake driver with a CUDA consumer."""

import gc
import weakref

import frameweir
import numpy as np
import pytest
from support import array, number_of, numbered, python_command, run


@pytest.fixture
def video(clip):
    with frameweir.open(clip, memory="host") as opened:
        yield opened


def test_an_array_is_the_frame_itself(video):
    frame = video[3]
    first, second = np.from_dlpack(frame), np.asarray(frame)
    assert first.ctypes.data == second.ctypes.data == frame.data_ptr
    first[0, 0] = 77
    assert second[0, 0].tolist() == [77, 77, 77]

    copy = np.from_dlpack(frame, copy=True)
    assert copy.ctypes.data != frame.data_ptr and np.array_equal(copy, first)


def test_frames_that_are_used_in_turn_stay_in_the_pool(video):
    # Only a pool pads its rows.
    assert {np.from_dlpack(frame).strides for frame in video} == {(640, 3, 1)}


def test_any_number_of_arrays_outlive_the_video(video):
    arrays = [np.from_dlpack(frame) for _ in range(5) for frame in video]
    arrays += [np.from_dlpack(video[index]) for index in range(60)]
    video.close()
    gc.collect()
    assert [number_of(picture) for picture in arrays] == list(range(60)) * 6


@pytest.mark.parametrize("max_version", [None, (1, 0)])
def test_a_capsule_that_nobody_takes_frees_the_frame(video, max_version):
    frame = video[0]
    memory, capsule = weakref.ref(frame._memory), frame.__dlpack__(max_version=max_version)
    assert ("dltensor_versioned" in repr(capsule)) == bool(max_version)
    del frame
    assert memory()
    del capsule
    assert not memory()


class OldProducer:
    """Of the time before DLPack had versions."""

    def __init__(self, picture):
        self.picture = picture

    def __dlpack__(self, stream=None):
        return self.picture.__dlpack__()

    def __dlpack_device__(self):
        return self.picture.__dlpack_device__()


def test_arrays_are_read_in_the_layout_that_they_have():
    picture = numbered(91)
    read_only = picture.copy()
    read_only.flags.writeable = False
    layouts = [
        read_only,
        OldProducer(picture),
        np.pad(picture, ((2, 2), (3, 3), (0, 0)))[2:-2, 3:-3],
        picture[::-1].copy()[::-1],
        picture.transpose(2, 0, 1),
    ]
    with frameweir.Pipeline() as pipeline:
        source = pipeline.input((200, 120))
        output = source.output()
        for layout in layouts:
            source.push(layout)
            assert np.array_equal(array(output.pull()), picture)

        kept = weakref.ref(picture := numbered(1))
        source.push(picture)
        del picture
        assert not kept()


@pytest.mark.parametrize(
    ("picture", "error", "message"),
    [
        (numbered(1)[:100], ValueError, "is 120x200x3 uint8, not 100x200x3 uint8"),
        (numbered(1).astype(np.int64), ValueError, "not 120x200x3 int64"),
        (numbered(1)[..., ::-1], ValueError, "contiguous"),
        (np.broadcast_to(numbered(1)[0], (120, 200, 3)), ValueError, "contiguous"),
        (np.zeros(()), ValueError, "120x200x3"),
        (b"pixels", TypeError, "DLPack"),
    ],
)
def test_an_array_that_does_not_fit_is_refused(picture, error, message):
    with frameweir.Pipeline() as pipeline:
        source = pipeline.input((200, 120))
        source.output()
        with pytest.raises(error, match=message):
            source.push(picture)


def test_a_borrowed_frame_is_filled_in_place():
    with frameweir.Pipeline("cpu") as pipeline:
        source = pipeline.input((200, 120))
        output = source.output()
        with pytest.raises(ZeroDivisionError), source.borrow():
            raise ZeroDivisionError
        with source.borrow(tag=5) as frame:
            pixels = np.from_dlpack(frame)
            pixels[:] = numbered(33)
        pulled = output.pull()
    assert (pulled.data_ptr, pulled.tag, pulled.index) == (frame.data_ptr, 5, 0)
    del pulled
    assert number_of(pixels) == 33


ON_FAKE_DRIVER = """
import ctypes, numpy as np, frameweir
from support import numbered
cuda = ctypes.CDLL("libcuda.so.1")
device, context, stream = frameweir.get_device(), ctypes.c_void_p(), ctypes.c_void_p()
assert device.id == "cuda:0"
cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
cuda.cuCtxPushCurrent_v2(context)
cuda.cuStreamCreateWithPriority(ctypes.byref(stream), 1, 0)
size, count = (256, 16), 12
bytes_each = ctypes.c_size_t(numbered(0, size).nbytes)
pinned = ctypes.c_void_p()
cuda.cuMemHostAlloc(ctypes.byref(pinned), ctypes.c_size_t(bytes_each.value * count), 1)

def read_late(frame, slot):
    # A long queue keeps the stream from reading the frame before Python has dropped it.
    capsule = frame.__dlpack__(stream=stream.value)
    target = ctypes.c_void_p(pinned.value + slot * bytes_each.value)
    for _ in range(100):
        cuda.cuMemcpyDtoHAsync_v2(target, ctypes.c_uint64(frame.data_ptr), bytes_each, stream)

with frameweir.Pipeline() as up, frameweir.Pipeline() as down:
    source, relay = up.input(size), down.input(size, memory="device")
    on_gpu, on_host = source.output(), relay.output(memory="host")
    for number in range(count):
        source.push(numbered(number, size))
        frame = on_gpu.pull()
        assert frame.__dlpack_device__() == (2, 0) and frame.device == "cuda:0"
        read_late(frame, number)
        relay.push(frame)
        del frame
        assert np.array_equal(on_host.pull(), numbered(number, size))

    source.push(numbered(99, size))
    frame = on_gpu.pull()
    assert np.array_equal(np.from_dlpack(frame, device="cpu"), numbered(99, size))
    relay.push(frame, stream=stream.value)
    assert np.array_equal(on_host.pull(), numbered(99, size))
    for wrong in (lambda: source.push(frame), lambda: relay.push(numbered(0, size))):
        try:
            wrong()
        except frameweir.UsageError as error:
            print(error)

cuda.cuStreamSynchronize(stream)
read = np.frombuffer(ctypes.string_at(pinned, bytes_each.value * count), np.uint8)
assert np.array_equal(read, np.ravel([numbered(number, size) for number in range(count)]))
"""


def test_device_frames_go_both_ways_in_the_order_of_the_consumers_stream(fake_driver):
    said = run(python_command(ON_FAKE_DRIVER), fake_driver).stdout
    assert "is on cuda:0, but the input takes arrays on the host" in said
    assert "is on the host, but the input takes arrays on cuda:0" in said
