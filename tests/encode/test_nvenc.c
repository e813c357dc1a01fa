/* The NVENC path, through FFmpeg's own encoders, against the mock of the encoder library. */
#include "job.h"
#include "nvenc_mock.h"
#include "support/loopback.h"

#include "base/arith.h"
#include "base/os/clock.h"
#include "device/device.h"
#include "media/encode/presets.h"
#include "support/driver.h"

#include <libavformat/avformat.h>
#include <libavutil/opt.h>

#include <dlfcn.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static nvenc_mock_state *seen;

static int reset(void **state) {
    (void)state;
    memset(seen, 0, sizeof *seen);
    return 0;
}

/* I420 is drawn so that it is the mock's picture once its chroma is interleaved. */
static void draw(const job *work, int number, fwr_image *image) {
    const fwr_pixel_format format = work->frames.format;
    const int width = work->frames.width, height = work->frames.height;
    const int columns = format == FWR_P010 ? 2 * width : width;
    const int chroma_height = (height + 1) / 2, chroma_width = (width + 1) / 2;
    const int rows = format == FWR_I444 ? 3 * height : format == FWR_I420 ? height : height * 3 / 2;
    uint8_t *next = image->data[0];

    for (int row = 0; row < rows; row++) {
        for (int column = 0; column < columns; column++)
            *next++ = nvenc_mock_byte(number, row, column);
    }
    for (int plane = 0; format == FWR_I420 && plane < 2; plane++) {
        for (int row = 0; row < chroma_height; row++) {
            for (int column = 0; column < chroma_width; column++)
                *next++ = nvenc_mock_byte(number, height / 2 * 2 + row, 2 * column + plane);
        }
    }
    if (work->frames.time_base.den)
        image->pts = number * 3003 + (number > 20 ? 90000 : 0);
}

static int compare_timestamps(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* Reads the file's PTS in display order, and checks its DTS. Returns their count. */
static int read_timestamps(const char *path, int64_t *timestamps, int capacity) {
    AVFormatContext *file = NULL;
    AVPacket *packet = av_packet_alloc();
    int64_t last = INT64_MIN;
    int count = 0;

    assert_true(avformat_open_input(&file, path, NULL, NULL) >= 0);
    file->flags |= AVFMT_FLAG_NOPARSE;
    for (; count < capacity && av_read_frame(file, packet) >= 0; av_packet_unref(packet)) {
        assert_true(packet->dts > last && packet->dts <= packet->pts);
        last = packet->dts;
        timestamps[count++] = packet->pts;
    }
    av_packet_free(&packet);
    avformat_close_input(&file);
    qsort(timestamps, (size_t)count, sizeof *timestamps, compare_timestamps);
    return count;
}

static void run_clean(job *work, const char *encoder) {
    int64_t timestamps[512];

    work->draw = draw;
    work->output = "clean.mp4";
    work->overwrite = true;
    work->count = work->count ? work->count : 150;
    job_must_run(work);
    print_message("%s %s: keeps %d, held %d, registered %d\n", work->encoder,
                  work->options[0] ? work->options[0] : "", work->keeps, seen->max_held,
                  seen->registrations);

    assert_contains(work->log, test_text("on the GPU with %s", encoder));
    assert_string_equal(work->encoder, encoder);
    assert_string_equal(seen->fault, "");
    assert_int_equal(seen->verified, work->count);
    assert_int_equal(seen->sessions, 0);
    assert_int_equal(work->counts.delivered, work->count);
    assert_in_range(seen->max_held, 1, work->keeps + 1); /* one is the step's own */
    assert_int_equal(read_timestamps(work->path, timestamps, FWR_COUNT(timestamps)), work->count);
    for (int i = 0; work->frames.time_base.den && i < work->count; i++)
        assert_int_equal(timestamps[i], i * 3003 + (i > 20 ? 90000 : 0));
}

static void nvenc_reads_pool_frames_on_its_own_stream_at_constant_quality(void **state) {
    job work = {.frames = {.width = 1920, .height = 1080, .format = FWR_NV12}, .count = 60};

    (void)state;
    run_clean(&work, "h264_nvenc");
    assert_true(seen->constant_quality);
    assert_true(seen->high_profile);
    assert_ptr_equal(seen->context, test_device()->info.cuda_context);
    assert_non_null(seen->stream);
    assert_int_equal(work.keeps, 3);
    assert_in_range(seen->registrations, 3, 16); /* each frame of the pool once */
}

static void every_layout_reaches_nvenc_whole(void **state) {
    job jobs[] = {
        {.frames = {.width = 322, .height = 242, .format = FWR_I420}, .codec = "hevc"},
        {.frames = {.width = 321, .height = 241, .format = FWR_I420}, .codec = "hevc_nvenc"},
        {.frames = {.width = 322, .height = 242, .format = FWR_P010}, .codec = "hevc"},
        {.frames = {.width = 322, .height = 242, .format = FWR_I444},
         .codec = "hevc",
         .options = {"pix_fmt=yuv444p"}},
    };

    for (int i = 0; i < FWR_COUNT(jobs); i++) {
        if (test_fake() && jobs[i].frames.format == FWR_I420) {
            print_message("skipped: I420 takes a kernel, which the fake driver does not run\n");
            continue;
        }
        reset(state);
        jobs[i].count = 30;
        run_clean(&jobs[i], "hevc_nvenc");
    }
}

static void frames_stay_held_whatever_the_options(void **state) {
    const struct {
        const char *first, *second;
        int preset_lookahead, keeps;
    } cases[] = {
        {"bf=3", NULL, 0, 15},
        {"bf=-1", NULL, 0, 15},
        {"rc-lookahead=20", NULL, 0, 25},
        {"rc-lookahead=32", "bf=4", 0, 41},
        {"preset=p7", NULL, 16, 21},
        {"surfaces=32", NULL, 0, 31},
        {"surfaces=1", NULL, 0, 1},
        {"delay=0", "bf=2", 0, 11},
    };

    for (int i = 0; i < FWR_COUNT(cases); i++) {
        job work = {.frames = {.format = FWR_NV12, .time_base = {1, 90000}},
                    .options = {cases[i].first, cases[i].second}};

        reset(state);
        seen->preset_lookahead = cases[i].preset_lookahead;
        run_clean(&work, "h264_nvenc");
        assert_int_equal(work.keeps, cases[i].keeps);
        assert_in_range(seen->registrations, 1, 64);
    }
}

static void pool_past_the_registration_limit_works_with_a_warning(void **state) {
    job work = {.frames = {.format = FWR_NV12}, .count = 300, .options = {"surfaces=64"}};

    (void)state;
    run_clean(&work, "h264_nvenc");
    assert_contains(work.log, "keeps only 64 registered");
}

static void bitrate_replaces_constant_quality(void **state) {
    job work = {.frames = {.format = FWR_NV12}, .count = 10, .options = {"b=8M"}};

    (void)state;
    run_clean(&work, "h264_nvenc");
    assert_false(seen->constant_quality);
}

static void live_stream_has_no_latency_and_a_keyframe_every_two_seconds(void **state) {
    job work = {.frames = {.format = FWR_NV12}, .live = true};

    (void)state;
    run_clean(&work, "h264_nvenc");
    assert_true(seen->low_latency);
    assert_true(seen->constant_quality);
    assert_int_equal(seen->max_held, 1);
    assert_string_equal(
        test_must_run(
            "ffprobe -v quiet -fflags +noparse -show_entries packet=flags -of csv=p=0 %s | "
            "grep . | grep -n K | cut -d: -f1 | xargs",
            work.path),
        "1 61 121\n");
}

static void stream_on_a_network_has_a_constant_bitrate(void **state) {
    int port = 0;
    const int receiver = loopback_bind(SOCK_DGRAM, &port);

    (void)state;
    must_encode(.frames = {.width = 1280, .height = 720, .format = FWR_NV12}, .draw = draw,
                .codec = "hevc", .live = true, .output = test_text("udp://127.0.0.1:%d", port));
    assert_string_equal(seen->fault, "");
    assert_int_equal(seen->verified, 10);
    assert_true(seen->low_latency);
    assert_int_equal(seen->cbr_bitrate, 1280 * 720 * 30 / 10);
    close(receiver);
}

static void expect_fallback(job *work, const char *encoder, const char *reason) {
    work->output = "fallback.mp4";
    work->overwrite = true;
    work->count = 3;
    job_must_run(work);
    assert_string_equal(work->encoder, encoder);
    assert_contains(work->log, reason);
    assert_ptr_equal(strchr(work->log, '\n'), strrchr(work->log, '\n'));
    if (!test_fake() || !strcmp(encoder, "libx264"))
        assert_int_equal(count_frames(work->path), 3);
    assert_int_equal(seen->sessions, 0);
}

static void next_encoder_takes_over_with_one_line_that_says_why(void **state) {
    (void)state;
    expect_fallback(&(job){.frames = {.width = 5120, .height = 64}}, "h264_cuda",
                    "Width 5120 exceeds 4096");
    expect_fallback(&(job){.options = {"crf=20"}}, "libx264",
                    "h264_nvenc has no option \"crf\", and h264_cuda has no option \"crf\"");
    assert_ok(fwr_encoder_probe(test_device(), "hevc_nvenc"));

    seen->no_encoder = true;
    expect_fallback(&(job){0}, "h264_cuda", "the GPU has no NVENC");
    assert_status(fwr_encoder_probe(test_device(), "hevc_nvenc"), FWR_ERR_UNSUPPORTED);
    assert_contains(must_refuse(FWR_ERR_UNSUPPORTED, .output = "named.mp4", .codec = "h264_nvenc"),
                    "the GPU has no NVENC");
}

static void session_limit_is_named(void **state) {
    const int out_of_memory = 10, incompatible_client_key = 21;

    (void)state;
    for (int i = 0; i < 2; i++) {
        seen->session_error = i ? out_of_memory : incompatible_client_key;
        expect_fallback(&(job){0}, "h264_cuda", "GeForce's limit on concurrent NVENC sessions");
    }
}

static void rate_control_options_leave_no_default_of_ffmpeg(void **state) {
    const struct {
        const char *first, *second;
        int qp, quality, average, max;
    } cases[] = {
        {"q=20", .qp = 20},
        {"rc=constqp", .qp = 18},
        {"rc=vbr", .quality = 19},
        {"cbr=0", .quality = 19},
        {"maxrate=30M", .quality = 19, .max = 30000000},
        {"maxrate=30M", "q=25", .quality = 25, .max = 30000000},
        {"maxrate=30M", "b=8M", .average = 8000000, .max = 30000000},
        {"maxrate=30M", "rc=cbr", .average = 30000000, .max = 30000000},
        {"rc=cbr", .average = 1280 * 720 * 3},
        {"cbr=1", .average = 1280 * 720 * 3},
    };
    const AVClass *nvenc = avcodec_find_encoder_by_name("h264_nvenc")->priv_class;
    const bool has_cbr = av_opt_find(&nvenc, "cbr", NULL, 0, AV_OPT_SEARCH_FAKE_OBJ);

    for (int i = 0; i < FWR_COUNT(cases); i++) {
        job work = {.frames = {.width = 1280, .height = 720, .format = FWR_NV12},
                    .count = 1,
                    .options = {cases[i].first, cases[i].second}};

        if (!has_cbr && strncmp(cases[i].first, "cbr=", 4) == 0) {
            printf("skipped %s: this FFmpeg has only rc=cbr\n", cases[i].first);
            continue;
        }
        reset(state);
        run_clean(&work, "h264_nvenc");
        assert_int_equal(seen->qp, cases[i].qp);
        assert_int_equal(seen->target_quality, cases[i].quality);
        assert_int_equal(seen->average_bitrate, cases[i].average);
        assert_int_equal(seen->max_bitrate, cases[i].max);
    }
}

/* -1 if this FFmpeg lacks the option. */
static int64_t split_mode_at(int width, int height) {
    AVCodecContext *codec = avcodec_alloc_context3(avcodec_find_encoder_by_name("hevc_nvenc"));
    int64_t mode = -1;

    assert_non_null(codec);
    codec->width = width;
    codec->height = height;
    assert_ok(fwr_preset_apply(codec, NULL, FWR_PRESET_FILE));
    av_opt_get_int(codec->priv_data, "split_encode_mode", 0, &mode);
    avcodec_free_context(&codec);
    return mode;
}

static void split_frame_encoding_is_forced_at_8k(void **state) {
    const int automatic = 0, forced = 1;
    const int64_t at_8k = split_mode_at(7680, 3840);

    (void)state;
    if (at_8k < 0)
        test_skip("this FFmpeg has no split-frame encoding");
    assert_int_equal(at_8k, forced);
    assert_int_equal(split_mode_at(3840, 2160), automatic);
}

static void failure_of_nvenc_keeps_the_packets_before_it(void **state) {
    job work = {.frames = {.format = FWR_NV12}, .count = 100, .draw = draw, .output = "cut.mp4"};
    int64_t timestamps[100];

    (void)state;
    seen->fail_at = 40;
    assert_contains(job_must_fail(&work, FWR_ERR_OUTPUT), "h264_nvenc failed");
    assert_string_equal(seen->fault, "");
    assert_int_equal(seen->sessions, 0);
    assert_in_range(read_timestamps(work.path, timestamps, 100), 36, 39);
}

static void wait_for_submitted(int count) {
    const int64_t deadline = fwr_deadline(FWR_SECONDS(20));

    while (seen->submitted < count && fwr_now() < deadline)
        fwr_sleep(FWR_MS(1));
    assert_true(seen->submitted >= count);
}

static void abort_gets_back_the_frames_that_nvenc_holds(void **state) {
    job work = {
        .frames = {.format = FWR_NV12}, .draw = draw, .output = "abort.mp4", .options = {"bf=3"}};
    int64_t timestamps[20];

    (void)state;
    job_build(&work);
    assert_ok(fwr_pipeline_start(work.pipeline));
    test_driver_seal();
    for (int i = 0; i < 10; i++)
        assert_ok(job_push(&work, i));
    wait_for_submitted(10);
    test_driver_unseal();
    assert_int_equal(seen->verified, 0);

    fwr_pipeline_abort(work.pipeline);
    assert_status(job_end(&work), FWR_CANCELLED);
    assert_string_equal(seen->fault, "");
    assert_int_equal(seen->verified, 10);
    assert_int_equal(read_timestamps(work.path, timestamps, 20), 10);
}

static void draw_swapped(const job *work, int number, fwr_image *image) {
    draw(work, number == 4 ? 5 : number == 5 ? 4 : number, image);
}

static void draw_all_but_the_last_byte(const job *work, int number, fwr_image *image) {
    draw(work, number, image);
    if (number == 6)
        ((uint8_t *)image->data[0])[320 * 360 - 1] = nvenc_mock_byte(5, 359, 319);
}

static void mock_detects_wrong_order_and_missing_pixels(void **state) {
    must_encode(.frames = {.format = FWR_NV12}, .draw = draw_swapped, .output = "swapped.mp4");
    assert_contains(seen->fault, "picture 4 is out of order");

    reset(state);
    must_encode(.frames = {.format = FWR_NV12}, .draw = draw_all_but_the_last_byte,
                .output = "short.mp4");
    assert_contains(seen->fault, "picture 6 is incomplete: row 359, byte 319");
}

/* Also shows that nothing is copied: the caller's own frame is the one that NVENC reads. */
static void mock_detects_a_frame_that_is_reused_early(void **state) {
    job work = {.frames = {.format = FWR_NV12, .memory = FWR_MEMORY_DEVICE},
                .output = "reused.mp4"};
    fwr_device *device = test_device();
    static uint8_t pixels[320 * 360];
    fwr_frame *frame;

    (void)state;
    job_build(&work);
    assert_ok(fwr_pipeline_start(work.pipeline));
    assert_ok(fwr_borrow(work.source, FWR_SECONDS(20), &frame));

    void *surface = fwr_frame_image(frame)->data[0];
    assert_int_equal(fwr_frame_image(frame)->stride[0], 320);
    draw(&work, 0, &(fwr_image){.data = {pixels}});
    assert_ok(device->ops->write(device, surface, pixels, sizeof pixels));
    assert_ok(fwr_submit(frame));
    wait_for_submitted(1);
    assert_string_equal(seen->fault, "");

    draw(&work, 1, &(fwr_image){.data = {pixels}});
    assert_ok(device->ops->write(device, surface, pixels, sizeof pixels));
    assert_ok(job_end(&work));
    assert_contains(seen->fault, "picture 0 was reused before it was read");
}

/* The loader reads its path once, so the program starts again with the mock's folder first. */
static void load_mock(char **argv) {
    const char *folder = test_built("tests/nvenc"), *path = getenv("LD_LIBRARY_PATH");

    if (!path || !strstr(path, folder)) {
        setenv("LD_LIBRARY_PATH", test_text("%s%s%s", folder, path ? ":" : "", path ? path : ""),
               1);
        execv("/proc/self/exe", argv);
    }

    void *library = dlopen("libnvidia-encode.so.1", RTLD_NOW);
    seen = library ? dlsym(library, "nvenc_mock") : NULL;
    if (!seen) {
        printf("the mock is not in %s: %s\n", folder, dlerror());
        exit(EXIT_FAILURE);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(nvenc_reads_pool_frames_on_its_own_stream_at_constant_quality,
                               reset),
        cmocka_unit_test_setup(every_layout_reaches_nvenc_whole, reset),
        cmocka_unit_test_setup(frames_stay_held_whatever_the_options, reset),
        cmocka_unit_test_setup(pool_past_the_registration_limit_works_with_a_warning, reset),
        cmocka_unit_test_setup(bitrate_replaces_constant_quality, reset),
        cmocka_unit_test_setup(live_stream_has_no_latency_and_a_keyframe_every_two_seconds, reset),
        cmocka_unit_test_setup(stream_on_a_network_has_a_constant_bitrate, reset),
        cmocka_unit_test_setup(next_encoder_takes_over_with_one_line_that_says_why, reset),
        cmocka_unit_test_setup(session_limit_is_named, reset),
        cmocka_unit_test_setup(rate_control_options_leave_no_default_of_ffmpeg, reset),
        cmocka_unit_test_setup(split_frame_encoding_is_forced_at_8k, reset),
        cmocka_unit_test_setup(failure_of_nvenc_keeps_the_packets_before_it, reset),
        cmocka_unit_test_setup(abort_gets_back_the_frames_that_nvenc_holds, reset),
        cmocka_unit_test_setup(mock_detects_wrong_order_and_missing_pixels, reset),
        cmocka_unit_test_setup(mock_detects_a_frame_that_is_reused_early, reset),
    };

    (void)argc;
    load_mock(argv);
    test_driver_watch();
    if (fwr_encoder_probe(test_device(), "h264_nvenc") != FWR_OK && seen->other_api)
        test_skip_program("FFmpeg was built with other NVENC headers than the mock; put its "
                          "ffnvcodec.pc in PKG_CONFIG_PATH");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
