/* The input's audio in the output: stream-copied where possible, and always in sync with the
 * video. */
#include "job.h"

#include "base/arith.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define VIDEO "-f lavfi -i testsrc2=s=128x64:r=30:d=2 "
/* Silence, and a tone from 1 s on. */
#define AUDIO "-f lavfi -i 'aevalsrc=gte(t\\,1)*sin(5000*t)/2:s=48000:d=2' "

/* Seconds from the first frame to the tone. */
static double tone_time(const char *path) {
    const char *report = test_must_run(
        "ffmpeg -hide_banner -copyts -i %s -vn -af silencedetect=n=0.1:d=0.2 -f null -", path);

    return test_number_after(report, "silence_end: ") -
           test_number_after(probe(path, "v", "stream=start_time"), "start_time=");
}

static void assert_tone_at(const char *path, double seconds, double tolerance) {
    const double found = tone_time(path);

    if (!(fabs(found - seconds) <= tolerance))
        fail_msg("the tone of %s is at %.4f s, not %.4f s", path, found, seconds);
}

static const char *audio_packets(const char *path, const char *entries) {
    return test_must_run("ffprobe -v error -select_streams a -show_data_hash crc32 -show_entries "
                         "packet=%s -of default=nw=1 %s",
                         entries, path);
}

static void audio_is_copied_packet_for_packet(void **state) {
    const char *input = make_clip("aac.mp4", VIDEO AUDIO "-c:a aac");
    const char *entries = "pts,duration,data_hash";

    (void)state;
    assert_string_equal(audio_packets(must_encode(.input = input, .output = "copy.mp4"), entries),
                        audio_packets(input, entries));
    assert_string_equal(audio_packets(must_encode(.input = input, .output = "copy.mov"), entries),
                        audio_packets(input, entries));

    /* Matroska cannot store the packet before zero. */
    const char *path = must_encode(.input = input, .output = "copy.mkv");
    assert_string_equal(audio_packets(path, "data_hash"),
                        strchr(audio_packets(input, "data_hash"), '\n') + 1);
    assert_contains(probe(path, "v", "stream=start_time"), "=0.000000");
}

static void audio_stays_in_sync_between_containers(void **state) {
    const struct {
        const char *input, *arguments, *output, *codec;
        bool copied;
    } cases[] = {
        {"a.mp4", "-c:a aac", "a-out.ts", "aac", true},
        {"b.ts", "-c:v libx264 -c:a aac", "b-out.mp4", "aac", true},
        {"b.ts", "-c:v libx264 -c:a aac", "b-out.mkv", "aac", true},
        {"b.ts", "-c:v libx264 -c:a aac", "b-out.3gp", "aac", true},
        {"c.mov", "-c:a pcm_s16le", "c-out.mov", "pcm_s16le", true},
        {"c.mov", "-c:a pcm_s16le", "c-out.mp4", "aac", false},
        {"d.mkv", "-c:a pcm_s24le -ac 6 -ar 192000", "d-out.ts", "aac", false},
        {"e.mkv", "-c:a ac3", "e-out.mp4", "ac3", true},
        {"f.mkv", "-c:a flac", "f-out.mp4", "aac", false},
        {"g.mp4", "-c:a aac -ar 44100", "g-out.webm", "opus", false},
        {"h.mkv", "-c:a libopus", "h-out.mp4", "opus", true},
        {"h.mkv", "-c:a libopus", "h-out.mkv", "opus", true},
    };

    (void)state;
    for (int i = 0; i < FWR_COUNT(cases); i++) {
        job work = {.input =
                        make_clip(cases[i].input, test_text(VIDEO AUDIO "%s", cases[i].arguments)),
                    .output = cases[i].output};

        job_must_run(&work);
        assert_contains(probe(work.path, "a", "stream=codec_name"),
                        test_text("=%s\n", cases[i].codec));
        assert_int_equal(strstr(work.log, "re-encoding the audio") == NULL, cases[i].copied);
        assert_tone_at(work.path, tone_time(work.input), 0.004);
        assert_int_equal(count_frames(work.path), 60);

        const char *bytes =
            test_must_run("ffmpeg -v error -i %s -vn -ac 1 -ar 1000 -f u8 - | wc -c", work.path);
        assert_in_range(strtol(bytes, NULL, 10), 1985, 2060);
    }
}

static void late_video_still_starts_after_the_audio(void **state) {
    const char *input =
        make_clip("late.mp4", "-itsoffset 0.5 " VIDEO AUDIO "-fps_mode passthrough -c:a aac");

    (void)state;
    assert_tone_at(must_encode(.input = input, .output = "late-out.mp4"), 0.5, 0.004);
    assert_tone_at(must_encode(.input = input, .output = "late-out.mkv"), 0.5, 0.004);
}

static void frames_before_zero_keep_their_spacing_and_the_audio(void **state) {
    const char *shapes[] = {"-bf 3", "-bf 0"};
    const char *times = "ffprobe -v error -select_streams v -show_entries packet=pts -of "
                        "default=nw=1:nk=1 %s | sort -n | awk '{ d = $1 - (NR - 1) * 1000 / 30; "
                        "off += d * d > 2 } END { print NR, off }'";

    (void)state;
    for (int i = 0; i < FWR_COUNT(shapes); i++) {
        const char *input =
            make_clip(test_text("negative%d.mkv", i),
                      test_text(VIDEO AUDIO "-c:v libx264 -preset ultrafast %s -c:a pcm_s16le "
                                            "-output_ts_offset -0.7 -avoid_negative_ts disabled",
                                shapes[i]));
        const char *path = must_encode(.input = input, .output = "from0.mkv", .overwrite = true);

        assert_string_equal(test_must_run(times, path), "60 0\n");
        assert_tone_at(path, 1, 0.004);
    }
}

/* The tone begins at 1 s of a clock that is 1% slow. */
static void audio_of_a_drifting_lens_is_stretched_with_its_video(void **state) {
    const char *first = make_clip("mute.mp4", VIDEO "-preset ultrafast");
    const char *second = make_clip("slow.mov", VIDEO AUDIO "-preset ultrafast -c:a pcm_s16le");
    const char *path = test_scratch("stretched.mov");
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *lenses[2] = {fwr_add_decoder(p, fwr_decoder_params(.url = first))};
    fwr_rig *rig;

    (void)state;
    lenses[1] =
        fwr_add_decoder(p, fwr_decoder_params(.url = second, .follow = lenses[0], .drift = 0.01));
    assert_ok(fwr_rig_dual_fisheye(
        fwr_dual_fisheye_params(.fov = 190, .width = 128, .height = 64, .images = 2), &rig));

    fwr_port *panorama = fwr_add_stitch(
        p, lenses, 2,
        fwr_stitch_params(.rig = rig, .width = 64, .height = 32, .blend = FWR_BLEND_NONE));
    fwr_rig_destroy(rig);
    assert_non_null(fwr_add_encoder(p, panorama, fwr_encoder_params(.url = path)));
    assert_ok(fwr_pipeline_start(p));
    assert_ok(fwr_pipeline_wait(p, FWR_SECONDS(60)));
    fwr_pipeline_destroy(p);
    assert_tone_at(path, 1.01, 0.002);
}

static void gaps_in_the_video_leave_timestamps_and_audio_alone(void **state) {
    const char *input = make_clip("gaps.mp4", VIDEO AUDIO
                                  "-vf 'select=not(between(n\\,10\\,34))*lt(mod(n\\,7)\\,5)' "
                                  "-fps_mode passthrough -c:a aac");
    const char *options[] = {"bf=3", "bf=0"};

    (void)state;
    for (int i = 0; i < FWR_COUNT(options); i++) {
        const char *path = must_encode(.input = input, .output = "gaps-out.mp4",
                                       .options = {options[i]}, .overwrite = true);

        assert_string_equal(probe(path, "v", "frame=pts_time"),
                            probe(input, "v", "frame=pts_time"));
        assert_tone_at(path, 1, 0.004);
    }
}

static void audio_ends_with_a_video_that_is_cut_short(void **state) {
    const char *input = make_clip("long.mov", VIDEO "-f lavfi -i sine=d=9 -c:a pcm_s16le");
    const char *names[] = {"cut.mov", "cut.mp4"};

    (void)state;
    for (int i = 0; i < FWR_COUNT(names); i++) {
        const char *length =
            probe(must_encode(.input = input, .output = names[i]), "a", "stream=duration");

        assert_in_range(lround(1000 * test_number_after(length, "duration=")), 2000, 2050);
    }
}

/* Matroska stores no channel layout for PCM, and MOV does. */
static void four_channels_stay_separate_when_transcoded(void **state) {
    const char *inputs[] = {"quad.mov", "quad.mkv"}, *outputs[] = {"quad.mp4", "quad.webm"};

    (void)state;
    for (int i = 0; i < 4; i++) {
        const char *input =
            make_clip(inputs[i / 2],
                      VIDEO "-f lavfi -i "
                            "'aevalsrc=0|0|sin(5000*t)/2|0:c=quad:s=48000:d=2' -c:a pcm_s16le");
        const char *path = must_encode(.input = input, .output = outputs[i % 2], .overwrite = true);

        assert_string_equal(
            test_must_run("ffmpeg -v error -i %s -vn -f s16le - | od -An -v -td2 -w8 | awk '"
                          "{ for (c = 1; c <= 4; c++) loud[c] += $c > 8000 } "
                          "END { for (c = 1; c <= 4; c++) printf \"%%d\", (loud[c] > 20000) }'",
                          path),
            "0010");
    }
}

static void unsupported_channels_are_downmixed_with_a_notice(void **state) {
    job work = {.input = make_clip("six.mkv", VIDEO AUDIO "-ac 6 -c:a pcm_s16le"),
                .output = "six.mpg"};

    (void)state;
    test_need_ffmpeg("muxer", "mpeg");
    test_need_ffmpeg("encoder", "mp2");
    job_must_run(&work);
    assert_contains(work.log, "as mp2, mixed down to stereo");
    assert_contains(probe(work.path, "a", "stream=channels"), "=2\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(audio_is_copied_packet_for_packet),
        cmocka_unit_test(audio_stays_in_sync_between_containers),
        cmocka_unit_test(late_video_still_starts_after_the_audio),
        cmocka_unit_test(frames_before_zero_keep_their_spacing_and_the_audio),
        cmocka_unit_test(audio_of_a_drifting_lens_is_stretched_with_its_video),
        cmocka_unit_test(gaps_in_the_video_leave_timestamps_and_audio_alone),
        cmocka_unit_test(audio_ends_with_a_video_that_is_cut_short),
        cmocka_unit_test(four_channels_stay_separate_when_transcoded),
        cmocka_unit_test(unsupported_channels_are_downmixed_with_a_notice),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
