"""Stitching, cameras and telemetry, against the command."""

import json
import sys

import frameweir
import numpy as np
import pytest
from support import array, decode_with_ffmpeg, ffmpeg, run

COMMAND = [sys.executable, "-m", "frameweir"]
IDEAL = {"dual_fisheye": 195, "align": "off"}


@pytest.fixture(scope="module")
def fisheyes(folder):
    path = folder / "fisheyes.mp4"
    ffmpeg("-f", "lavfi", "-i", "testsrc2=s=512x256:d=0.2", "-c:v", "libx264", path)
    return path


def test_stitch_writes_what_the_command_does(fisheyes, tmp_path):
    ours, commands = tmp_path / "ours.mkv", tmp_path / "command.mkv"
    frameweir.stitch(fisheyes, ours, size=(256, 128), yaw=30, nadir="blur", codec="ffv1", **IDEAL)
    options = "--size 256x128 --yaw 30 --nadir blur --codec ffv1 --dual-fisheye 195 --align off"
    device = frameweir.get_device().id
    run([*COMMAND, "stitch", fisheyes, *options.split(), "--device", device, "-o", commands])

    assert frameweir.probe(ours).spherical
    frames = decode_with_ffmpeg(ours, (256, 128))
    assert len(frames) == 5 and np.array_equal(frames, decode_with_ffmpeg(commands, (256, 128)))


def test_a_camera_is_recognised_with_no_option(sample, tmp_path):
    frameweir.stitch(sample("cameras/one-r.insv"), tmp_path / "sphere.jpg", size=(256, 128))
    info = frameweir.probe(tmp_path / "sphere.jpg")
    assert (info.size, info.spherical) == ((256, 128), True)


def test_what_cannot_be_stitched_is_refused(clip, tmp_path):
    with pytest.raises(frameweir.InputError, match="clip.mp4"):
        frameweir.stitch(clip, tmp_path / "out.mp4")
    with pytest.raises(FileNotFoundError, match="absent.insv"):
        frameweir.stitch(tmp_path / "absent.insv", tmp_path / "out.mp4")
    with pytest.raises(TypeError, match="'sise'"):
        frameweir.stitch(clip, tmp_path / "out.mp4", sise=(2, 1))
    assert not (tmp_path / "out.mp4").exists()


def test_a_function_steers_the_view(fisheyes):
    def last_frame(**options):
        with frameweir.Pipeline() as pipeline:
            camera = frameweir.Camera(fisheyes, dual_fisheye=195)
            view = {"projection": "rectilinear", "size": (64, 64), "align": "off"}
            port = pipeline.stitch(camera, blend="none", exposure="off", **view, **options)
            return array(list(port.output("rgb24"))[-1]).astype(int)

    steered = last_frame(steer=lambda index, view: view._replace(yaw=10 * index))
    assert abs(steered - last_frame(yaw=40)).mean() < 1 < abs(steered - last_frame()).mean()
    with pytest.raises(frameweir.CallbackError) as caught:
        last_frame(steer=lambda index, view: 1 / 0)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_a_rigs_inputs_are_found_and_synchronised(sample):
    camera = frameweir.Camera(rig=sample("forest/clips.pto"))
    camera.set_offset(1, 0.25)
    camera.sync_audio()
    assert camera.lenses == 2
    assert [(each.url.rsplit("/")[-1], each.offset) for each in camera.inputs] == [
        ("front.mp4", 0),
        ("back.mp4", 0.25),
    ]


def test_calibration_saves_a_better_rig(sample, tmp_path):
    camera = frameweir.Camera(sample("face/dual.jpg"), dual_fisheye=195)
    result = camera.calibrate(tmp_path / "rig.pto")
    assert result.points > 0 and result.error_after < result.error_before
    assert frameweir.Camera(rig=tmp_path / "rig.pto").lenses == 2


@pytest.mark.parametrize("name", ["cameras/max-hero.mp4", "cameras/one-r.insv"])
def test_telemetry_is_what_the_command_reports(sample, name):
    reported = json.loads(run([*COMMAND, "info", "--json", sample(name)]).stdout)
    telemetry = frameweir.read_telemetry(sample(name))
    gyroscope = np.from_dlpack(telemetry.gyroscope)
    assert telemetry.camera == reported["camera"]
    del telemetry
    assert gyroscope.shape[1] == 4 and np.all(np.diff(gyroscope[:, 0]) > 0)


def test_a_log_gives_its_samples_and_a_plain_video_none(clip, tmp_path):
    header = "GYROFLOW IMU LOG\nversion,1.3\nid,test\norientation,XYZ\ntscale,0.5\ngscale,2\n"
    (tmp_path / "log.gcsv").write_text(header + "t,gx,gy,gz\n0,1,2,3\n1,4,5,6\n")
    gyroscope = np.from_dlpack(frameweir.read_telemetry(tmp_path / "log.gcsv").gyroscope)
    assert gyroscope.tolist() == [[0, 2, 4, 6], [0.5, 8, 10, 12]]
    assert not gyroscope.flags.writeable
    assert len(np.from_dlpack(frameweir.read_telemetry(clip).gps)) == 0
