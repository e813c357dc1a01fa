"""frameweir.Writer."""

import io
from fractions import Fraction

import frameweir
import numpy as np
import pytest
from support import decode_with_ffmpeg, number_of, numbered, psnr, python_command, run

SIZE = (200, 120)
PICTURES = np.stack([numbered(number) for number in range(6)])


@pytest.mark.parametrize(
    ("frames", "format"),
    [
        (list(PICTURES), None),
        ([PICTURES[:4], PICTURES[4:]], None),
        ([PICTURES.transpose(0, 3, 1, 2)], None),
        ([np.ascontiguousarray(PICTURES.transpose(0, 3, 1, 2), np.float32) / 255], None),
        ([PICTURES.astype(np.uint16) * 257], None),
        ([PICTURES[..., ::-1].copy()], "bgr24"),
    ],
    ids=["frames", "batches", "permuted", "float", "16-bit", "bgr"],
)
def test_arrays_become_a_video(tmp_path, frames, format):
    path = tmp_path / "out.mp4"
    with frameweir.Writer(path, fps=Fraction(24000, 1001), format=format) as writer:
        for frame in frames:
            writer.write(frame)

    info = frameweir.probe(path)
    assert (info.codec, info.frame_rate) == ("h264", Fraction(24000, 1001))
    assert psnr(decode_with_ffmpeg(path, SIZE), PICTURES) > 30


@pytest.mark.parametrize("options", [{}, {"format": "nv12"}, {"dtype": "float32", "layout": "chw"}])
def test_decoded_frames_are_written_from_where_they_are(clip, tmp_path, options):
    path = tmp_path / "out.mkv"
    with frameweir.open(clip, **options) as video, frameweir.Writer(path) as writer:
        for frame in video:
            writer.write(frame)
    assert [number_of(picture) for picture in decode_with_ffmpeg(path, SIZE)] == list(range(60))


def test_a_video_is_written_to_memory():
    file = io.BytesIO()
    with frameweir.Writer(file, muxer="mp4") as writer:
        writer.write(PICTURES)
    with frameweir.open(file.getvalue()) as video:
        assert [number_of(frame) for frame in video] == list(range(6))

    file.close()
    with pytest.raises(frameweir.Error) as caught, frameweir.Writer(file, muxer="mkv") as writer:
        writer.write(PICTURES)
    assert "closed file" in str(caught.value.__cause__)


def test_codec_options_reach_the_encoder(tmp_path):
    options = {"codec": "ffv1", "codec_options": {"pix_fmt": "gray", "level": 3}}
    with frameweir.Writer(tmp_path / "out.mkv", **options) as writer:
        writer.write(PICTURES[5])
    assert frameweir.probe(tmp_path / "out.mkv").pixel_format == "gray"


def test_an_existing_file_is_replaced_only_if_asked(tmp_path):
    path = tmp_path / "out.mp4"
    path.write_text("precious")
    with pytest.raises(frameweir.OutputError, match="out.mp4"), frameweir.Writer(path) as writer:
        writer.write(PICTURES)
    assert path.read_text() == "precious"

    with frameweir.Writer(path, overwrite=True) as writer:
        writer.write(PICTURES)
    assert frameweir.probe(path).frame_count == 6


def test_a_wrong_array_is_refused_and_the_video_goes_on(tmp_path):
    with frameweir.Writer(tmp_path / "out.mp4") as writer:
        with pytest.raises(ValueError, match="120x200x3 float64 array is no picture"):
            writer.write(PICTURES[0] / 255)
        writer.write(PICTURES[0])
        with pytest.raises(ValueError, match="not 60x200x3"):
            writer.write(PICTURES[0, :60])
        writer.write(PICTURES[1])
    assert frameweir.probe(tmp_path / "out.mp4").frame_count == 2
    with pytest.raises(ValueError, match="closed"):
        writer.write(PICTURES[0])


def test_a_writer_that_is_left_open_is_complete_at_exit(tmp_path):
    code = """
import frameweir, support
writer = frameweir.Writer(sys.argv[1])
for number in range(20):
    writer.write(support.numbered(number))
"""
    assert run(python_command(code, tmp_path / "out.mp4")).stderr == ""
    assert frameweir.probe(tmp_path / "out.mp4").frame_count == 20
