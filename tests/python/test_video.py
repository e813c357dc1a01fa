"""frameweir.open()."""

import gc
import io
import os
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import frameweir
import numpy as np
import pytest
from support import array, decode_with_ffmpeg, ffmpeg, number_of, psnr, write_numbered


def numbers(frames):
    return [number_of(frame) for frame in frames]


def test_a_frame_is_rgb_as_ffmpeg_decodes_it(clip):
    with frameweir.open(clip) as video:
        assert (len(video), video.size, video.frame_rate) == (60, (200, 120), Fraction(25))
        assert (video.info.codec, video.info.location) == ("h264", None)
        frame = video[37]

    assert (frame.shape, frame.dtype, frame.device) == ((120, 200, 3), "uint8", video.device.id)
    assert (frame.index, frame.time) == (37, 37 / 25)
    assert psnr(array(frame), decode_with_ffmpeg(clip, (200, 120))[37]) > 35


def test_iteration_and_indices_give_the_same_pixels_in_any_order(clip):
    with frameweir.open(str(clip)) as video:
        frames = list(video)
        assert numbers(frames) == [frame.index for frame in frames] == list(range(60))
        for index in (59, 0, 13, 12, 11, 40, -1, -60, np.int64(7)):
            assert np.array_equal(array(video[index]), array(frames[index]))
        assert numbers(reversed(video)) == list(range(60))[::-1]
        assert [(number_of(a), number_of(b)) for a, b in zip(video, video, strict=True)][5] == (
            5,
            5,
        )


@pytest.mark.parametrize(
    "key", [slice(3, 40, 4), slice(None, None, -7), slice(55, 900), slice(9, 9), [8, 2, 8, -1]]
)
def test_a_slice_is_one_dense_tensor_and_a_sequence(clip, key):
    expected = np.arange(60)[key].tolist()
    with frameweir.open(clip) as video:
        frames = video[key]

    assert frames.shape == (len(expected), 120, 200, 3)
    assert array(frames).flags.c_contiguous
    assert numbers(array(frames)) == numbers(frames) == frames.indices == expected
    assert frames.times == [index / 25 for index in expected]


def test_a_slice_may_be_longer_than_the_queue_of_requests(tmp_path):
    with frameweir.open(write_numbered(tmp_path / "long.mp4", 1100, (64, 64))) as video:
        assert numbers(array(video[:])) == [index % 256 for index in range(1100)]


def test_an_index_out_of_range_leaves_the_video_usable(clip):
    with frameweir.open(clip) as video:
        for key in (60, -61, [0, 60]):
            with pytest.raises(IndexError, match="60 frames"):
                video[key]
        with pytest.raises(IndexError):
            video.at(2.4)
        with pytest.raises(TypeError):
            video[1.5]
        assert number_of(video.at(1.01)) == 25
    with pytest.raises(ValueError, match="closed"):
        video[0]


def test_a_file_without_an_index_has_an_exact_length(tmp_path):
    with frameweir.open(write_numbered(tmp_path / "raw.h264", 21)) as video:
        assert not video.info.frame_count_exact
        with pytest.raises(IndexError):
            video[21]
        assert (len(video), number_of(video[-1])) == (21, 20)


def test_length_and_indices_follow_the_range(clip):
    with frameweir.open(clip, start=1, duration=0.2) as video:
        assert len(video) == 5
        assert numbers(video) == numbers(video[:]) == [25, 26, 27, 28, 29]


def test_a_sampled_video_is_for_iteration(clip):
    with frameweir.open(clip, every_seconds=1) as video:
        assert numbers(video) == numbers(video) == [0, 25, 50]
        with pytest.raises(TypeError, match="iterate"):
            video[0]


def test_a_rotated_video_is_upright(clip, tmp_path):
    data = bytearray(clip.read_bytes())
    matrix = data.index(b"tkhd") + 44
    data[matrix : matrix + 20] = np.array([0, 1 << 16, 0, -1 << 16, 0], ">i4").tobytes()
    with frameweir.open(data) as video:
        assert (video.info.rotation, video.size) == (90, (120, 200))
        assert number_of(np.rot90(array(video[21]))) == 21


def test_tensor_options_resize_and_normalise(clip):
    options = {"size": (64, 48), "dtype": np.float32, "layout": "chw"}
    with frameweir.open(clip, mean=(0.5, 0.5, 0.5), std=(0.5, 0.5, 0.5), **options) as video:
        frames = array(video[10:13])

    assert (frames.shape, frames.dtype) == ((3, 3, 48, 64), np.float32)
    assert numbers(frames.transpose(0, 2, 3, 1) / 2 + 0.5) == [10, 11, 12]
    assert frames[0, :, -1, 0] == pytest.approx(np.array([200, 40, 40]) / 127.5 - 1, abs=0.05)


def test_yuv_comes_as_planes(clip):
    with frameweir.open(clip, format="nv12", memory="host") as video:
        frame = video[5]
    assert [plane.shape for plane in frame.planes] == [(120, 200), (60, 100, 2)]
    assert number_of(np.from_dlpack(frame.planes[0])[..., None]) == 5
    with pytest.raises(BufferError, match="planes"):
        np.from_dlpack(frame)


def test_bytes_and_open_files_are_read(clip):
    with clip.open("rb") as file:
        for source in (clip.read_bytes(), io.BytesIO(clip.read_bytes()), file):
            with frameweir.open(source) as video:
                assert numbers([video[44], next(iter(video)), video[3]]) == [44, 0, 3]


def test_a_failing_file_is_the_cause_of_the_error(clip):
    class Broken(io.BytesIO):
        def read1(self, size):
            raise ConnectionResetError

    with pytest.raises(frameweir.InputError) as caught:
        frameweir.open(Broken(clip.read_bytes()))
    assert isinstance(caught.value.__cause__, ConnectionResetError)


def test_a_pipe_is_iterated_over_once(clip, tmp_path):
    stream, pipe = ffmpeg("-i", clip, "-c", "copy", "-f", "mpegts", "-"), tmp_path / "pipe"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_bytes, args=(stream,), daemon=True).start()
    with frameweir.open(pipe) as video:
        with pytest.raises(TypeError, match="iterate"):
            video[0]
        assert numbers(list(video)) == list(range(60))
        with pytest.raises(frameweir.UsageError, match="once"):
            list(video)


def test_a_file_that_is_cut_short_gives_a_warning(other_clip):
    data = other_clip.read_bytes()
    with frameweir.open(data[: len(data) * 3 // 4]) as video:
        with pytest.warns(frameweir.DamagedInputWarning):
            assert 0 < len([frame.index for frame in video]) < 30


def test_mistakes_are_named(clip, tmp_path):
    with pytest.raises(FileNotFoundError, match="absent.mp4"):
        frameweir.open(tmp_path / "absent.mp4")
    with pytest.raises(frameweir.InputError, match="test_video.py"):
        frameweir.open(__file__)
    with pytest.raises(TypeError, match="unexpected keyword argument 'strat'"):
        frameweir.open(clip, strat=1)
    with pytest.raises(TypeError, match="start: must be real number"):
        frameweir.open(clip, start="1:30")
    with pytest.raises(
        ValueError, match="dtype is one of 'uint8', 'float16', 'float32', not 'int8'"
    ):
        frameweir.open(clip, dtype="int8")
    with pytest.raises(ValueError, match="size takes 2 numbers"):
        frameweir.open(clip, size=224)
    with pytest.raises(ValueError, match="a device is"):
        frameweir.open(clip, device="mps")
    with pytest.raises(TypeError, match="a path, bytes or a binary file"):
        frameweir.open(io.StringIO())


def test_threads_share_a_video(clip):
    indices = np.random.default_rng(1).integers(60, size=40).tolist()
    with frameweir.open(clip) as video, ThreadPoolExecutor(4) as pool:
        assert numbers(pool.map(video.__getitem__, indices)) == indices


def test_a_video_is_pickled_by_its_path(clip):
    with frameweir.open(clip, size=(64, 48)) as video:
        with pickle.loads(pickle.dumps(video)) as copy:
            assert (copy.size, number_of(copy[9])) == ((64, 48), 9)
        with pytest.raises(TypeError, match="clone"):
            pickle.dumps(video[0])


def test_a_kept_frame_keeps_no_file_open(tmp_path):
    clip = write_numbered(tmp_path / "own.mp4", 5)
    gc.disable()
    try:
        frames = [frameweir.open(clip)[index] for index in range(5)]
        frames.append(next(iter(frameweir.open(clip))))
        files = [os.path.realpath(f"/proc/self/fd/{fd}") for fd in os.listdir("/proc/self/fd")]
    finally:
        gc.enable()
    assert str(clip) not in files
    assert numbers(frames) == [0, 1, 2, 3, 4, 0]
