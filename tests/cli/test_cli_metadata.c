/* What a video's output keeps of its input: tracks, tags, timecode, chapters and layouts. */
#include "cli/command.h"

#include "base/arith.h"

#include <stdlib.h>
#include <string.h>

#define FFMPEG "ffmpeg -v error -nostdin -y "
#define PICTURE "-f lavfi -i testsrc2=s=64x64:r=20:d=2 "
#define X264 "-c:v libx264 -preset ultrafast -g 5 -pix_fmt yuv420p "
#define RUN "frameweir run $DEVICE --overwrite "
#define STITCH "frameweir stitch $DEVICE --overwrite --dual-fisheye 190 --align off "

static int make_inputs(void **state) {
    (void)state;
    must("printf '1\\n00:00:00,200 --> 00:00:00,800\\none\\n\\n2\\n00:00:01,200 --> "
         "00:00:01,900\\ntwo\\n' >in.srt");
    must("printf ';FFMETADATA1\\n' >chapters.txt; printf "
         "'[CHAPTER]\\nTIMEBASE=1/1000\\nSTART=%%d\\nEND=%%d\\ntitle=%%s\\n' "
         "0 400 a 400 1000 b 1000 2000 c >>chapters.txt");
    must(
        FFMPEG PICTURE
        "-f lavfi -i sine=300:d=2:r=8000 -f lavfi -i sine=900:d=2:r=8000 -i in.srt -i chapters.txt "
        "-map 0 -map 1 -map 2 -map 3 -map_chapters 4 " X264 "-c:s mov_text -timecode 10:20:30:14 "
        "-metadata:s:a:1 language=fra -metadata copyright=Studio -metadata rig=Seven "
        "-movflags use_metadata_tags rich.mov");
    return 0;
}

static const char *values(const char *file, const char *entries) {
    return must("ffprobe -v error -show_entries %s -of default=nw=1:nk=1 %s | xargs", entries,
                file);
}

static const char *subtitles(const char *file) {
    return must(FFMPEG "-copyts -i %s -map 0:s -f srt - | tr -d '\\r' | sed 's/<[^>]*>//g' | xargs",
                file);
}

/* To 100 Hz, from the changes of sign in half a second. */
static int pitch(const char *file, int track, int channel, double at) {
    const char *changes =
        must(FFMPEG "-i %s -map 0:a:%d -af 'pan=mono|c0=c%d' -ar 16000 -f s16le - | "
                    "od -An -v -td2 -w2 | awk 'NR > %d && NR <= %d { s = $1 >= 0; n += s != p; p = "
                    "s } END { print n }'",
             file, track, channel, (int)(at * 16000), (int)(at * 16000) + 8000);

    return ((int)strtol(changes, NULL, 10) + 50) / 100 * 100;
}

static void assert_has_everything(const char *file) {
    assert_int_equal(pitch(file, 0, 0, 1.2), 300);
    assert_int_equal(pitch(file, 1, 0, 1.2), 900);
    assert_string_equal(values(file, "stream_tags=language -select_streams a:1"), "fra\n");
    assert_string_equal(
        subtitles(file),
        "1 00:00:00,200 --> 00:00:00,800 one 2 00:00:01,200 --> 00:00:01,900 two\n");
    assert_string_equal(values(file, "chapter=start_time:chapter_tags=title"),
                        "0.000000 a 0.400000 b 1.000000 c\n");
    assert_string_equal(values(file, "format_tags=copyright,rig"), "Studio Seven\n");
    assert_string_equal(values(file, "stream_tags=timecode -select_streams v"), "10:20:30:14\n");
}

static void tracks_tags_timecode_and_chapters_are_kept(void **state) {
    (void)state;
    must(RUN "rich.mov -o all.mkv");
    assert_has_everything("all.mkv");
    must(RUN "all.mkv -o all.mp4");
    assert_has_everything("all.mp4");
}

static void joined_parts_keep_them_too(void **state) {
    static const char *const extensions[] = {"mov", "mkv"};
    (void)state;

    for (int i = 0; i < FWR_COUNT(extensions); i++) {
        for (int part = 1; part <= 2; part++)
            must(RUN "rich.mov --part %d/2 -o part%d.%s", part, part, extensions[i]);
        must("frameweir join part?.%s -o joined.%s", extensions[i], extensions[i]);
        assert_has_everything(test_text("joined.%s", extensions[i]));
    }
}

static void pipes_and_split_recordings_keep_every_track(void **state) {
    (void)state;
    must(FFMPEG "-i rich.mov -map 0:v -map 0:a -c copy -f mpegts - | " RUN
                "/dev/stdin -o piped.mkv");
    assert_int_equal(pitch("piped.mkv", 1, 0, 1.2), 900);
    must(RUN "rich.mov --then rich.mov -o twice.mp4");
    assert_int_equal(pitch("twice.mp4", 1, 0, 3.2), 900);
    assert_contains(subtitles("twice.mp4"), "4 00:00:03,200 --> 00:00:03,900 two");
}

static void range_shifts_and_cuts_them(void **state) {
    (void)state;
    must(RUN "rich.mov --start 0.5 --duration 1 -o cut.mov");
    assert_string_equal(values("cut.mov", "stream_tags=timecode -select_streams v"),
                        "10:20:31:04\n");
    assert_string_equal(values("cut.mov", "chapter=start_time,end_time:chapter_tags=title"),
                        "0.000000 0.500000 b 0.500000 1.000000 c\n");
    assert_string_equal(
        subtitles("cut.mov"),
        "1 00:00:00,000 --> 00:00:00,300 one 2 00:00:00,700 --> 00:00:01,000 two\n");
}

static void one_line_names_what_is_left_out(void **state) {
    (void)state;
    assert_contains(must(RUN "rich.mov -o out.ts 2>&1"),
                    "out.ts leaves out 1 subtitle track, the chapters, the timecode, the tags (");
    assert_contains(must(RUN "rich.mov --format mp4 -o - 2>&1 >piped.mp4"),
                    "1 subtitle track, the tags (rig), which fragmented mp4 cannot hold");
    must(FFMPEG PICTURE "-f lavfi -i sine=d=1 " X264 "-c:a pcm_s16be pcm.mov");
    must("LC_ALL=C sed s/twos/zzzz/ pcm.mov >unknown.mov");
    assert_contains(must(RUN "unknown.mov -o out.mov 2>&1"), "1 audio track that cannot be read");
}

static void attachments_and_cover_art_are_kept_or_named(void **state) {
    (void)state;
    must("echo glyphs >font.ttf; " FFMPEG PICTURE "-frames:v 1 art.png; " FFMPEG
         "-i rich.mov -map 0:v -map 0:s -c:v copy -attach font.ttf -attach art.png "
         "-metadata:s:t:0 mimetype=font/ttf -metadata:s:t:1 mimetype=image/png attached.mkv");
    must(RUN "attached.mkv -o kept.mkv && " FFMPEG
             "-dump_attachment:t got.ttf -i kept.mkv -f null - && cmp got.ttf font.ttf");
    assert_contains(must(RUN "kept.mkv -o cover.mp4 2>&1"), "leaves out 1 attachment, which");
    assert_string_equal(values("cover.mp4", "stream_tags=timecode -select_streams v:0"),
                        "10:20:30:14\n");
    assert_contains(subtitles("cover.mp4"), "two");
    must(RUN "cover.mp4 -o cover.mkv && " FFMPEG
             "-i cover.mkv -map 0:v:1 -c copy got.png && cmp got.png art.png");
    assert_contains(must(RUN "cover.mp4 -o bare.ts 2>&1"), "the cover art");
}

static void data_track_is_named_but_timecode_and_chapters_are_not(void **state) {
    (void)state;
    must(FFMPEG PICTURE "-f data -i in.srt -map 0 -map 1 " X264 "-c:d copy data.ts");
    assert_contains(must(RUN "data.ts -o data.mkv 2>&1"), "leaves out 1 data track");
    assert_null(strstr(must(RUN "rich.mov -o whole.mkv 2>&1"), "leaves out"));
}

static void panorama_takes_the_audio_of_a_later_lens(void **state) {
    (void)state;
    must(FFMPEG PICTURE X264 "mute.mp4");
    must(STITCH "mute.mp4 rich.mov -o later.mp4");
    assert_int_equal(pitch("later.mp4", 0, 0, 1.2), 300);
}

static void projection_pose_and_stereo_layout_follow_the_filters(void **state) {
    const char *entries = "stream_side_data=projection,type,yaw";
    (void)state;

    must(FFMPEG "-f lavfi -i testsrc2=s=128x64:r=10:d=0.2 " X264 "dual.mp4");
    must(STITCH "dual.mp4 --projection cubemap -o cube.mp4 && " RUN "cube.mp4 -o cube.mov");
    assert_contains(values("cube.mov", entries), "cubemap");

    must(STITCH "dual.mp4 -o mono.mkv && " FFMPEG
                "-i mono.mkv -c copy -metadata:s:v stereo_mode=top_bottom pair.mkv");
    must(RUN "pair.mkv -o pair.mov");
    assert_contains(values("pair.mov", entries), "top and bottom");
    must(FFMPEG "-i pair.mkv -c copy -strict unofficial pair.mp4");
    must("at=$(LC_ALL=C grep -abo prhd pair.mp4 | tail -n 1 | cut -d : -f 1); "
         "printf '\\0\\132' | dd of=pair.mp4 bs=1 seek=$((at + 8)) conv=notrunc status=none");

    must(RUN "pair.mp4 --filter scale=64x32 -o small.mov");
    assert_contains(values("small.mov", entries), "top and bottom");
    assert_contains(values("small.mov", entries), "equirectangular 90");
    must(RUN "pair.mp4 --filter crop=128:32:0:32 -o eye.mp4");
    assert_string_equal(values("eye.mp4", entries), "equirectangular 90\n");
    must(RUN "pair.mp4 --filter crop=128:32:0:16 -o neither.mp4");
    assert_string_equal(values("neither.mp4", entries), "\n");
}

/* ExifTool reads the result, and FFmpeg the pixels, which the new directory must not disturb. */
static void photograph_keeps_its_exif_and_xmp_or_one_line_says_so(void **state) {
    static const char *const outputs[] = {"out.jpg", "out.png", "out.tif"};
    (void)state;

    test_need_program("exiftool");
    must(FFMPEG "-f lavfi -i testsrc2=s=256x128,format=rgb24 -frames:v 1 in.png");
    must("exiftool -q -n -overwrite_original -ExifByteOrder=MM -EXIF:Model=M1 "
         "-EXIF:GPSLatitude=51.5 "
         "-EXIF:GPSLatitudeRef=N '-XMP:Title=<a> & \"b\"' -XMP:Subject=one -XMP:Subject=two "
         "-XMP:Rating=4 -XMP-tiff:ImageWidth=256 -XMP-GPano:ProjectionType=equirectangular "
         "-FullPanoWidthPixels=256 -FullPanoHeightPixels=128 -PoseHeadingDegrees=30 in.png");
    for (int i = 0; i < 3; i++) {
        must(RUN "in.png --filter scale=128x64 -o %s", outputs[i]);
        assert_string_equal(
            must("exiftool -q -n -a -T -Warning -Model -GPS:GPSLatitude -Title -Subject -Rating "
                 "-XMP-tiff:ImageWidth -FullPanoWidthPixels -PoseHeadingDegrees %s",
                 outputs[i]),
            "-\tM1\t51.5\t<a> & \"b\"\tone, two\t4\t-\t128\t30\n");
    }
    assert_string_equal(must(FFMPEG "-i out.tif -pix_fmt rgb24 -f md5 -"),
                        must(FFMPEG "-i out.png -pix_fmt rgb24 -f md5 -"));
    assert_contains(must(RUN "in.png -o out.bmp 2>&1"), "leaves out the photograph's EXIF and XMP");
}

static void colour_still_after_a_grey_one_is_named_and_not_made_grey(void **state) {
    (void)state;
    must(FFMPEG
         "-f lavfi -i testsrc2=s=32x32 -frames:v 1 -pix_fmt gray shot1.png -frames:v 1 shot2.png");

    const test_result result = shell(RUN "shot%%d.png -o shots.mkv 2>&1");
    assert_int_equal(result.status, 1);
    assert_contains(result.output, "shot2.png is in colour");
}

/* These containers state no range, so full-range samples would be shown with too much contrast. */
static void lossless_video_in_avi_and_nut_has_limited_range(void **state) {
    (void)state;
    must(FFMPEG "-f lavfi -i color=white:s=32x32:d=0.1,format=yuvj420p -c:v mjpeg full.mkv");
    must(RUN "full.mkv --codec ffv1 -o out.avi && " RUN "full.mkv --codec ffv1 -o out.nut");
    assert_string_equal(must("for f in out.avi out.nut; do " FFMPEG
                             "-i $f -frames:v 1 -f rawvideo - | od -An -tu1 -N1; done | tr -d ' '"),
                        "235\n235\n");
}

static void ambisonic_audio_keeps_its_layout_and_its_channels(void **state) {
    (void)state;
    test_need_ffmpeg("encoder", "libopus");
    must(FFMPEG PICTURE "-f lavfi -i 'aevalsrc=sin(600*PI*t)/4|sin(1000*PI*t)/4|sin(1400*PI*t)/4|"
                        "sin(1800*PI*t)/4:c=4.0:s=48000:d=1' " X264
                        "-c:a libopus -mapping_family 2 ambix.mkv");
    must(RUN "ambix.mkv -o first.mov && " RUN "first.mov -o second.mp4 && " RUN
             "second.mp4 -o third.webm");

    assert_string_equal(
        must("od -An -v -tx1 second.mp4 | tr -d ' \\n' | grep -o '53413344.\\{56\\}'"),
        "53413344"
        "0000"
        "00000001"
        "0000"
        "00000004"
        "00000000000000010000000200000003\n");
    assert_string_equal(values("third.webm", "stream=channel_layout -select_streams a"),
                        "ambisonic 1\n");
    for (int i = 0; i < 4; i++) {
        const char *changes =
            must(FFMPEG
                 "-i third.webm -vn -f f32le - | od -An -v -tf4 -w16 | awk "
                 "'NR > 9600 && NR <= 33600 { s = $%d >= 0; n += s != p; p = s } END { print n }'",
                 i + 1);

        assert_in_range(strtol(changes, NULL, 10), 290 + 200 * i, 310 + 200 * i);
    }
}

static void aac_that_changes_its_format_keeps_its_pitch(void **state) {
    static const char *const changes[] = {"-ar 16000", "-ar 48000", "-ar 32000 -ac 6"};
    (void)state;

    must(FFMPEG PICTURE "-f lavfi -i sine=500:d=2 " X264 "-c:a aac -ar 32000 before.ts");
    for (int i = 0; i < FWR_COUNT(changes); i++) {
        const char *result = i == 1 ? "changed.mkv" : "changed.mp4";

        must(FFMPEG PICTURE
             "-f lavfi -i sine=500:d=2 " X264
             "-c:a aac %s -mpegts_flags initial_discontinuity -output_ts_offset 2.1 after.ts",
             changes[i]);
        must("cat before.ts after.ts >changing.ts && " RUN "changing.ts -o %s", result);
        assert_int_equal(pitch(result, 0, 0, 3.4), 500);
        assert_in_range(strtol(must(FFMPEG "-i %s -vn -ar 1000 -f u8 - | wc -c", result), NULL, 10),
                        3950, 4250);
    }
}

static void further_track_may_start_late_or_have_nothing_in_the_range(void **state) {
    static const char *const codecs[] = {"aac", "ac3"};

    (void)state;
    for (int i = 0; i < FWR_COUNT(codecs); i++) {
        must(FFMPEG "-f lavfi -i testsrc2=s=64x64:r=5:d=12 -f lavfi -i sine=300:d=12:r=32000 "
                    "-itsoffset 8 -f lavfi -i sine=900:d=2:r=32000 -map 0 -map 1 -map 2 " X264
                    "-c:a %s late.mkv",
             codecs[i]);
        must(RUN "late.mkv -o late.mp4");
        assert_float_equal(
            strtod(values("late.mp4", "stream=start_time -select_streams a:1"), NULL), 8, 0.1);
        assert_int_equal(pitch("late.mp4", 0, 0, 10), 300);
        must(RUN "late.mkv --duration 7 -o early.mp4");
        assert_int_equal(pitch("early.mp4", 0, 0, 6), 300);
    }
}

static void ac3_is_copied_into_mp4_and_left_out_if_the_range_has_none(void **state) {
    (void)state;
    must(FFMPEG PICTURE "-f lavfi -i sine=300:d=0.5:r=32000 -map 0 -map 1 -map 1 " X264
                        "-c:a:0 ac3 -c:a:1 eac3 dolby.mkv");
    must(RUN "dolby.mkv -o dolby.mp4");
    assert_string_equal(values("dolby.mp4", "stream=codec_name -select_streams a"), "ac3 eac3\n");
    must(RUN "dolby.mkv --start 1 -o silent.mp4");
    assert_string_equal(values("silent.mp4", "stream=codec_type"), "video\n");
}

static void playlist_gets_text_subtitles_only_with_the_location(void **state) {
    (void)state;
    assert_contains(must(RUN "--live rich.mov --duration 0.5 -o list.m3u8 2>&1"),
                    "1 subtitle track that may hold a GPS location");
    assert_null(strstr(must(RUN "--live rich.mov --duration 0.5 --send-location -o sent.m3u8 2>&1"),
                       "GPS"));
}

static void rotated_video_is_deinterlaced_along_its_stored_rows(void **state) {
    (void)state;
    must(FFMPEG PICTURE X264 "-frames:v 3 stored.mp4 && cp stored.mp4 turned.mp4");
    test_need_program("exiftool");
    must("exiftool -q -overwrite_original -Rotation=90 turned.mp4");
    must(RUN "stored.mp4 --filter deinterlace --filter rotate=90 -o by-hand.y4m");
    must(RUN "turned.mp4 --filter deinterlace -o turned.y4m && cmp by-hand.y4m turned.y4m");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tracks_tags_timecode_and_chapters_are_kept),
        cmocka_unit_test(joined_parts_keep_them_too),
        cmocka_unit_test(pipes_and_split_recordings_keep_every_track),
        cmocka_unit_test(range_shifts_and_cuts_them),
        cmocka_unit_test(one_line_names_what_is_left_out),
        cmocka_unit_test(attachments_and_cover_art_are_kept_or_named),
        cmocka_unit_test(data_track_is_named_but_timecode_and_chapters_are_not),
        cmocka_unit_test(panorama_takes_the_audio_of_a_later_lens),
        cmocka_unit_test(projection_pose_and_stereo_layout_follow_the_filters),
        cmocka_unit_test(photograph_keeps_its_exif_and_xmp_or_one_line_says_so),
        cmocka_unit_test(lossless_video_in_avi_and_nut_has_limited_range),
        cmocka_unit_test(colour_still_after_a_grey_one_is_named_and_not_made_grey),
        cmocka_unit_test(ambisonic_audio_keeps_its_layout_and_its_channels),
        cmocka_unit_test(aac_that_changes_its_format_keeps_its_pitch),
        cmocka_unit_test(further_track_may_start_late_or_have_nothing_in_the_range),
        cmocka_unit_test(ac3_is_copied_into_mp4_and_left_out_if_the_range_has_none),
        cmocka_unit_test(playlist_gets_text_subtitles_only_with_the_location),
        cmocka_unit_test(rotated_video_is_deinterlaced_along_its_stored_rows),
    };

    test_device();
    return cmocka_run_group_tests(tests, make_inputs, NULL);
}
