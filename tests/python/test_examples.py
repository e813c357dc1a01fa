"""The programs of examples/python: in PyTorch where that is installed, and else in NumPy."""

import re
import sys

import frameweir
import numpy as np
from support import ROOT, array, ffmpeg, number_of, run, write_numbered

EXAMPLES = ROOT / "examples/python"


def test_training_on_clips_lowers_the_loss(tmp_path):
    for colour, size in (("red", "320x180"), ("blue", "144x256")):
        (tmp_path / colour).mkdir()
        source = f"color={colour}:s={size}:d=1.6"
        ffmpeg("-f", "lavfi", "-i", source, "-c:v", "libx264", tmp_path / colour / "clip.mp4")

    said = run([sys.executable, EXAMPLES / "train_clips.py", tmp_path, "--steps", 16]).stdout
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", said)]
    assert len(losses) == 16 and losses[-1] < losses[0] / 2


def test_sixteen_cameras_get_a_tile_each(tmp_path):
    # The frames of camera N are numbered from 16 N, and the sixteenth is missing.
    cameras = [write_numbered(tmp_path / f"{n}.mp4", 5, (320, 180), 16 * n) for n in range(1, 16)]
    output, missing = tmp_path / "mosaic.mp4", tmp_path / "unplugged.mp4"
    said = run([sys.executable, EXAMPLES / "camera_mosaic.py", output, *cameras, missing]).stdout
    assert "unplugged.mp4" in said

    with frameweir.open(output) as video:
        last = array(video[-1])
    tiles = [tile for row in np.vsplit(last, 4) for tile in np.hsplit(row, 4)]
    assert [number_of(tile) // 16 for tile in tiles] == [*range(1, 16), 0]

    # The bar for 16 begins in the middle, where the model has marked its edge.
    red, green, _ = tiles[0][40, 160].astype(int)
    assert green > red + 40
