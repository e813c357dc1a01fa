"""mapillary_tools and gpxpy find in our outputs the positions that ExifTool finds in the source.

It needs `frameweir`, `exiftool` and .ci/requirements-street-maps.txt on PATH, and no network.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from bisect import bisect
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import gpxpy
from gpxpy.geo import haversine_distance

ROOT = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("FWR_TEST_SHARED", ROOT.parent / "shared")).resolve()
SOURCE = SHARED / "samples/cameras/max-hero.mp4"
TOLERANCE = 1  # metres
FRAME = 1001 / 30000  # seconds


def run(*command, folder=None):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    if done.returncode != 0:
        raise AssertionError(done.stdout + done.stderr)
    return done.stdout


def exiftool_track(path):
    """Seconds into the video, latitude and longitude. A packet's fixes are spread over it."""
    tags = ("SampleTime", "SampleDuration", "GPSLatitude", "GPSLongitude")
    text = run("exiftool", "-ee", "-n", "-G3", "-s", *(f"-{tag}" for tag in tags), path)
    packets = {}
    for packet, tag, value in re.findall(r"(?m)^\[(Doc\d+)\S*\] +(\w+) *: (\S+)", text):
        packets.setdefault(packet, {}).setdefault(tag, []).append(float(value))
    return [
        (p["SampleTime"][0] + p["SampleDuration"][0] * i / len(p["GPSLatitude"]), *position)
        for p in packets.values()
        if "GPSLatitude" in p
        for i, position in enumerate(zip(p["GPSLatitude"], p["GPSLongitude"], strict=True))
    ]


class StreetMaps(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.track = exiftool_track(SOURCE)
        for name in ("stills", "spaced"):
            (cls.folder / name).mkdir()
        for options in (
            "-o street.mp4 -o street.gpx",
            "--start 1.001 --duration 9 -o cut.mp4",
            "--every 1s -o stills/%02d.jpg",
            "--every 5m -o spaced/%02d.jpg",
        ):
            command = ("frameweir", "run", SOURCE, "--filter", "scale=424x240", *options.split())
            run(*command, folder=cls.folder)

        page = (ROOT / "docs/street-maps.md").read_text(encoding="utf-8")
        commands = re.search(r"```sh mapillary.sh\n([^`]*)```", page)[1]
        commands += "mapillary_tools process cut.mp4 --desc_path cut.json\n"
        commands += "mapillary_tools process spaced --desc_path spaced.json\n"
        run("sh", "-ec", commands, folder=cls.folder)

    def described(self, name):
        items = json.loads((self.folder / name).read_text(encoding="utf-8"))
        self.assertEqual([item for item in items if "error" in item], [])
        return sorted(items, key=lambda item: item["filename"])

    def assert_on_track(self, what, points):
        errors = []
        for time, latitude, longitude in points:
            after = min(max(bisect(self.track, (time,)), 1), len(self.track) - 1)
            a, b = self.track[after - 1], self.track[after]
            share = (time - a[0]) / (b[0] - a[0])
            expected = (a[i] + (b[i] - a[i]) * share for i in (1, 2))
            errors.append(haversine_distance(latitude, longitude, *expected))
        print(f"{what}: {len(errors)} positions, at most {max(errors):.3f} m off")
        self.assertLess(max(errors), TOLERANCE)

    def video_track(self, name, start):
        (video,) = self.described(name)
        self.assertEqual(video["filetype"], "camm")
        return [(start + p[0] / 1000, p[2], p[1]) for p in video["MAPGPSTrack"]]

    def test_mapillary_reads_every_fix_of_the_video(self):
        points = self.video_track("video.json", 0)
        self.assertEqual(len(points), len(self.track))
        self.assert_on_track("video", points)

    def test_mapillary_reads_a_cut_video(self):
        points = self.video_track("cut.json", 1.001)
        self.assertAlmostEqual(points[-1][0] - points[0][0], 9, delta=FRAME)
        self.assert_on_track("cut video", points)

    def test_mapillary_reads_each_still(self):
        stills = self.described("stills.json")
        self.assertEqual(len(stills), 11)
        self.assert_on_track(
            "stills",
            [(30 * FRAME * i, s["MAPLatitude"], s["MAPLongitude"]) for i, s in enumerate(stills)],
        )
        for still in stills:
            self.assertTrue(still["MAPCaptureTime"].startswith("2019_11_18_23_45_"))
            self.assertIn("TrueHeading", still["MAPCompassHeading"])

    def test_stills_by_distance_are_that_far_apart(self):
        places = [(s["MAPLatitude"], s["MAPLongitude"]) for s in self.described("spaced.json")]
        self.assertGreater(len(places), 2)
        for a, b in pairwise(places):
            self.assertAlmostEqual(haversine_distance(*a, *b), 5, delta=0.2)

    def test_gpxpy_reads_the_track(self):
        gpx = gpxpy.parse((self.folder / "street.gpx").read_text(encoding="utf-8"))
        points = list(gpx.walk(only_points=True))
        # The first packet's own time is stale. The second, a second later, is dated 16.47.
        start = points[0].time - datetime(2019, 11, 18, 23, 45, tzinfo=UTC)
        self.assertAlmostEqual(start.total_seconds(), 15.47, delta=0.1)
        self.assert_on_track(
            "GPX",
            [(fix[0], p.latitude, p.longitude) for fix, p in zip(self.track, points, strict=True)],
        )


if __name__ == "__main__":
    if not SOURCE.exists():
        print(f"skipped: it needs {SOURCE}")
        sys.exit(0)
    unittest.main()
