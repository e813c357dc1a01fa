"""frameweir.load_clips() and frameweir.Batcher."""

import io
import itertools

import frameweir
import numpy as np
import pytest
from support import TIMEOUT, array, number_of, numbered

SIZE = (64, 48)


def numbers(batch):
    """Of clips x frames x 3 x height x width."""
    return [[number_of(frame.transpose(1, 2, 0)) for frame in clip] for clip in array(batch)]


def test_clips_of_different_videos_come_as_dense_batches_in_order(clip, other_clip):
    clips = [
        (clip, [0, 4, 8]),
        (str(other_clip), range(20, 29, 4)),
        (clip.read_bytes(), np.array([59, 3, 3])),
        (io.BytesIO(other_clip.read_bytes()), (0, 1, 2)),
        frameweir.Clip(clip, [1, 2, 3], flip=True, label="mirrored"),
    ]
    batches = list(frameweir.load_clips(clips, size=SIZE, batch=2, dtype="float32"))

    assert [batch.shape for batch in batches] == [(n, 3, 3, 48, 64) for n in (2, 2, 1)]
    assert array(batches[0]).flags.c_contiguous and array(batches[0]).dtype == np.float32
    assert [numbers(batch) for batch in batches] == [
        [[0, 4, 8], [120, 124, 128]],
        [[59, 3, 3], [100, 101, 102]],
        [[128, 64, 192]],
    ]
    assert batches[0].times == [[0, 0.16, 0.32], [0.8, 0.96, 1.12]]
    assert batches[0].sizes == [(200, 120), (320, 240)]
    assert batches[2].clips[0].label == "mirrored"


def test_endless_clips_are_read_as_needed_and_any_number_of_batches_held(clip):
    clips = ((clip, [index % 60]) for index in itertools.count())
    with frameweir.load_clips(clips, size=SIZE) as loader:
        batches = list(itertools.islice(loader, 40))
    assert [numbers(batch) for batch in batches] == [[[index]] for index in range(40)]


def test_a_bad_file_raises_by_name_and_the_loader_goes_on(clip, tmp_path):
    clips = [(clip, [1]), (tmp_path / "absent.mp4", [1]), (clip, [60]), (clip, [2])]
    loader = frameweir.load_clips(clips, size=SIZE)
    assert numbers(next(loader)) == [[1]]
    with pytest.raises(FileNotFoundError, match="absent.mp4"):
        next(loader)
    with pytest.raises(frameweir.Error, match="clip.mp4"):
        next(loader)
    assert [numbers(batch) for batch in loader] == [[[2]]]


def test_a_bad_file_may_be_zeros_instead(clip, caplog):
    clips = [(__file__, [1]), (clip, [7])]
    (batch,) = frameweir.load_clips(clips, size=SIZE, batch=2, on_error="zeros")
    assert isinstance(batch.errors[0], frameweir.InputError) and batch.errors[1] is None
    assert not array(batch)[0].any() and numbers(batch)[1] == [7]
    assert "test_clips.py" in caplog.text


def test_wrong_clips_are_refused(clip):
    assert list(frameweir.load_clips([], size=SIZE)) == []
    with pytest.raises(TypeError, match="size"):
        frameweir.load_clips([(clip, [0])])
    with pytest.raises(TypeError, match="a clip is"):
        list(frameweir.load_clips([clip], size=SIZE))
    with pytest.raises(ValueError, match="frames"):
        list(frameweir.load_clips([(clip, [0]), (clip, [0, 1])], size=SIZE))


def test_a_batcher_labels_every_frame_of_every_source(clip, other_clip):
    seen = {0: [], "other": []}
    with frameweir.Batcher(batch=8, size=SIZE, layout="hwc") as batcher:
        batcher.add(clip)
        batcher.add(other_clip, label="other")
        batches = list(batcher)

    for batch in batches:
        for picture, frame in zip(array(batch), batch.frames, strict=True):
            seen[frame.label].append((number_of(picture), frame.number, frame.time, frame.size))
    assert seen[0] == [(i, i, i / 25, (200, 120)) for i in range(60)]
    assert seen["other"] == [(100 + i, i, i / 25, (320, 240)) for i in range(30)]


def test_a_silent_source_holds_up_no_other():
    with frameweir.Batcher(batch=4, size=SIZE, layout="hwc") as batcher:
        with frameweir.Pipeline() as silent, frameweir.Pipeline() as busy:
            batcher.attach(silent.input((200, 120)), label="silent")
            silent.start()
            batcher.attach(source := busy.input((200, 120)), label="busy")
            source.push(numbered(42), tag=7)
            batch = batcher.pull(TIMEOUT)
            with pytest.raises(TimeoutError):
                batcher.pull(0.01)
    assert [(frame.label, frame.tag) for frame in batch.frames] == [("busy", 7)]
    assert number_of(batch[0]) == 42


def test_a_source_is_removed_by_closing_it(clip):
    with frameweir.Batcher(size=SIZE) as batcher:
        batcher.add(clip, label="removed").close()
        batcher.add(clip, label="kept", duration=0.2)
        assert [batch.frames[0].label for batch in batcher] == ["kept"] * 5
        assert batcher.errors == []


def test_a_point_of_a_letterboxed_tensor_maps_back_to_the_frame():
    mapping = frameweir.tensor_mapping((1920, 1080), size=(640, 640), fit="letterbox")
    assert (mapping(0, 140), mapping(640, 500)) == ((0, 0), (1920, 1080))
