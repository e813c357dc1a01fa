/* What a source has besides its frames: metadata and audio. */
#include "playback.h"

#include "api/graph.h"
#include "base/arith.h"
#include "base/os/file.h"
#include "media/decode/stage.h"
#include "media/ffmpeg/log.h"
#include "media/input/audio_reader.h"
#include "media/input/source.h"
#include "media/metadata/exif.h"
#include "media/metadata/still_read.h"

#include <math.h>
#include <stdio.h>
#include <sys/stat.h>

#define AAC_SECONDS (1024 / 48000.0)

typedef struct audio_summary {
    fwr_audio_reader *audio;
    AVRational time_base;
    int packets;
    double first, end; /* seconds */
} audio_summary;

static fwr_source_info *info_of(const playback *p) {
    return fwr_stage_source_info(fwr_graph_stage(p->pipeline, 0));
}

static fwr_file_info describe(const char *path) {
    fwr_file_info info = *fwr_file_info();

    assert_ok(fwr_file_describe(path, &info));
    return info;
}

static fwr_status read_until(audio_summary *l, int64_t until) {
    AVPacket *packet = av_packet_alloc();
    fwr_status status;

    while ((status = fwr_audio_reader_read(l->audio, until, packet)) == FWR_OK) {
        const double seconds = (double)packet->pts * av_q2d(l->time_base);

        if (!l->packets++)
            l->first = seconds;
        else
            assert_true(seconds > l->end - AAC_SECONDS && seconds < l->end + AAC_SECONDS);
        assert_true(seconds * 1e6 < (double)until);
        l->end = seconds + AAC_SECONDS;
    }
    av_packet_free(&packet);
    return status;
}

/* One reader keeps up with the frames, and another takes it all at the end. */
static audio_summary read_audio(const fwr_decoder_params *params) {
    playback *p = open_playback(params);
    const fwr_log *outer = fwr_av_enter(NULL);
    audio_summary both[2] = {0};

    for (int i = 0; i < 2; i++) {
        both[i].time_base = info_of(p)->audio_time_base;
        assert_ok(fwr_audio_reader_open(fwr_source_audio_track(info_of(p)), &both[i].audio));
    }
    start_playback(p);
    while (pull_frame(p))
        read_until(&both[0], llround(p->seconds[p->checksums.count - 1] * 1e6));
    for (int i = 0; i < 2; i++) {
        assert_status(read_until(&both[i], INT64_MAX), FWR_END);
        fwr_audio_reader_close(both[i].audio);
    }
    fwr_av_leave(outer);
    close_playback(p);
    assert_int_equal(both[0].packets, both[1].packets);
    return both[0];
}

static audio_summary read_piped_audio(const char *path, fwr_decoder_params *params) {
    params->url = test_scratch("pipe");
    remove(params->url);
    assert_int_equal(mkfifo(params->url, 0600), 0);

    FILE *source = popen(test_text("cat '%s' >'%s'", path, params->url), "r");
    const audio_summary summary = read_audio(params);
    pclose(source);
    return summary;
}

static int audio_packets(const char *path) {
    return (int)strtol(test_must_run("ffprobe -v error -select_streams a -count_packets "
                                     "-show_entries stream=nb_read_packets -of csv=p=0 '%s'",
                                     path),
                       NULL, 10);
}

static const char *with_audio(const char *name) {
    return clip(name, PICTURE AUDIO X264 "-c:a aac");
}

static void whole_audio_reaches_every_reader_from_files_and_pipes(void **state) {
    static const char *const names[] = {"a.mp4", "a.mkv", "a.ts"};
    (void)state;

    for (int i = 0; i < FWR_COUNT(names); i++) {
        const char *path = with_audio(names[i]);
        const audio_summary summary = read_audio(fwr_decoder_params(.url = path));

        assert_int_equal(summary.packets, audio_packets(path));
        assert_true(summary.first <= 0 && summary.first > -AAC_SECONDS - 0.001);
        if (i > 0)
            assert_int_equal(read_piped_audio(path, fwr_decoder_params()).packets, summary.packets);
    }
}

static void audio_is_cut_with_the_frames(void **state) {
    const audio_summary summary[] = {
        read_audio(fwr_decoder_params(.url = with_audio("a.mp4"), .start = 1.2, .duration = 0.5)),
        read_audio(fwr_decoder_params(.url = with_audio("a.mkv"), .start = 1.2, .duration = 0.5)),
        read_piped_audio(with_audio("a.ts"), fwr_decoder_params(.start = 1.2, .duration = 0.5))};
    (void)state;

    for (int i = 0; i < FWR_COUNT(summary); i++) {
        assert_float_equal(summary[i].first, -1.5 * AAC_SECONDS, 0.5 * AAC_SECONDS + 0.001);
        assert_float_equal(summary[i].end, 0.5, 1 / 30.0);
    }
}

static void audio_continues_across_a_timestamp_reset(void **state) {
    const char *file = with_audio("a.ts");
    (void)state;

    test_must_run("cat '%s' '%s' >'%s'", file, file, test_scratch("reset.ts"));
    assert_float_equal(read_audio(fwr_decoder_params(.url = test_scratch("reset.ts"))).end, 4.02,
                       0.03);
}

static void video_gives_its_time_location_and_rotation(void **state) {
    const char *path =
        clip("tagged.mp4", test_text("-i '%s' -c copy -metadata creation_time=2024-12-31T23:59:59Z "
                                     "-metadata location=-33.8568+151.2153+004.5/",
                                     with_audio("a.mp4")));
    const fwr_file_info info = describe(path);
    playback *p = open_playback(fwr_decoder_params(.url = path, .start = 1));
    (void)state;

    assert_string_equal(info.codec, "h264");
    assert_string_equal(info.sound_codec, "aac");
    assert_int_equal(info.sound_rate, 48000);
    assert_int_equal(info.frame_count, CLIP_FRAMES);
    assert_float_equal(info.duration, 2, 0.001);
    assert_string_equal(info.capture_time, "2024-12-31T23:59:59Z");
    assert_float_equal(info.latitude, -33.8568, 1e-4);
    assert_float_equal(info.longitude, 151.2153, 1e-4);
    assert_int_equal(info.rotation, 0);
    assert_string_equal(info_of(p)->capture.time, "2025-01-01T00:00:00Z");
    fwr_pipeline_destroy(p->pipeline);

    test_need_program("exiftool");
    test_must_run("exiftool -Rotation=90 '%s'", path);
    assert_int_equal(describe(path).rotation, 90);
}

static const char *with_exif(const char *name, const char *order) {
    const char *path = clip(name, PICTURE "-frames:v 1");

    test_need_program("exiftool");
    test_must_run("exiftool -n -ExifByteOrder=%s -DateTimeOriginal='2024:05:17 14:03:09' "
                  "-SubSecTimeOriginal=25 -OffsetTimeOriginal=-03:00 -GPSLatitude=22.9519 "
                  "-GPSLatitudeRef=S -GPSLongitude=43.2105 -GPSLongitudeRef=W -GPSAltitude=2.5 "
                  "-GPSAltitudeRef=1 -Orientation=6 '%s'",
                  order, path);
    return path;
}

static void stills_give_their_exif_time_and_location(void **state) {
    const char *const paths[] = {with_exif("big.jpg", "MM"), with_exif("little.jpg", "II"),
                                 with_exif("a.png", "MM"), with_exif("a.tif", "II")};
    (void)state;

    for (int i = 0; i < FWR_COUNT(paths); i++) {
        playback *p = open_playback(fwr_decoder_params(.url = paths[i]));
        const fwr_capture *capture = &info_of(p)->capture;

        assert_string_equal(capture->time, "2024-05-17T14:03:09.25-03:00");
        assert_true(capture->has_location && capture->has_altitude);
        assert_float_equal(capture->latitude, -22.9519, 1e-5);
        assert_float_equal(capture->longitude, -43.2105, 1e-5);
        assert_float_equal(capture->altitude, -2.5, 1e-5);
        assert_int_equal(p->info.width, 320);
        assert_int_equal(describe(paths[i]).rotation, 90);
        fwr_pipeline_destroy(p->pipeline);
    }
}

static void damaged_exif_gives_sane_values_or_none(void **state) {
    const fwr_video video = {.format = {.width = 64, .height = 32}};
    uint64_t seed = 3;
    char *file;
    size_t size;
    (void)state;

    assert_ok(fwr_file_read(with_exif("big.jpg", "MM"), 1 << 20, &file, &size));
    for (int i = 0; i < 20000; i++) {
        const size_t length = 1 + test_random(&seed) % 700;
        uint8_t *copy = av_memdup(file, length);
        fwr_capture capture = {0};
        fwr_side_data *data = fwr_side_data_create();
        fwr_bytes written = {0};

        for (int j = 0; j < 4; j++)
            copy[test_random(&seed) % length] = (uint8_t)test_random(&seed);
        assert_ok(fwr_still_read_metadata(copy, length, data));
        assert_ok(fwr_exif_read(&data->exif, &capture, NULL));
        assert_ok(fwr_exif_for_photograph(&data->exif, &video, &(fwr_geotag){0}, &written));
        assert_true(written.size < 65534);
        fwr_bytes_free(&written);
        fwr_side_data_replace(&data, NULL);
        assert_true(fabs(capture.latitude) <= 90 && fabs(capture.longitude) <= 180);
        assert_int_equal(strspn(capture.time, "0123456789-+:.TZ"), strlen(capture.time));
        av_free(copy);
    }
    free(file);
}

static void source_knows_its_files_under_any_name(void **state) {
    const char *path = with_audio("a.mp4");
    playback *video = open_playback(fwr_decoder_params(.url = path));
    playback *stills = open_playback(fwr_decoder_params(.url = clip("%d.png", PICTURE "-t 0.1")));
    (void)state;

    test_must_run("ln -s '%s' '%s'", path, test_scratch("link.mp4"));
    assert_true(fwr_source_reads_file(info_of(video), test_scratch("link.mp4")));
    assert_false(fwr_source_reads_file(info_of(video), test_scratch("3.png")));
    assert_true(fwr_source_reads_file(info_of(stills), test_scratch("./3.png")));
    assert_false(fwr_source_reads_file(info_of(stills), test_scratch("4.png")));
    fwr_pipeline_destroy(video->pipeline);
    fwr_pipeline_destroy(stills->pipeline);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_audio_reaches_every_reader_from_files_and_pipes),
        cmocka_unit_test(audio_is_cut_with_the_frames),
        cmocka_unit_test(audio_continues_across_a_timestamp_reset),
        cmocka_unit_test(video_gives_its_time_location_and_rotation),
        cmocka_unit_test(stills_give_their_exif_time_and_location),
        cmocka_unit_test(damaged_exif_gives_sane_values_or_none),
        cmocka_unit_test(source_knows_its_files_under_any_name),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
