/* Fails each call that writes a file in turn, in every format. */
#include "failing_disk.h"
#include "job.h"

#include "base/arith.h"

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>

#include <string.h>
#include <unistd.h>

enum {
    FRAMES = 8
};

static const char *input_clip;

/* At four frames a second, a few make several fragments and clusters. */
static int make_input_clip(void **state) {
    (void)state;
    av_log_set_level(AV_LOG_QUIET);
    input_clip =
        make_clip("input.mov", "-f lavfi -i testsrc2=s=64x48:r=4:d=2 -f lavfi -i sine=r=8000:d=2 "
                               "-c:v libx264 -c:a aac");
    return 0;
}

static int decode_packet(AVCodecContext *codec, const AVPacket *packet, AVFrame *frame) {
    int count = 0;

    assert_int_equal(avcodec_send_packet(codec, packet), 0);
    for (; avcodec_receive_frame(codec, frame) == 0; count++)
        assert_int_equal(frame->decode_error_flags, 0);
    return count;
}

/* The frames of a file, all of which must be whole; -1 if it does not open. A process for each of
 * hundreds of files would take minutes. */
static int count_decodable_frames(const char *path) {
    AVFormatContext *format = NULL;
    const AVCodec *decoder;
    int count = 0;

    if (avformat_open_input(&format, path, NULL, NULL) < 0)
        return -1;
    avformat_find_stream_info(format, NULL);

    const int video = av_find_best_stream(format, AVMEDIA_TYPE_VIDEO, -1, -1, &decoder, 0);
    if (video >= 0) {
        AVCodecContext *codec = avcodec_alloc_context3(decoder);
        AVPacket *packet = av_packet_alloc();
        AVFrame *frame = av_frame_alloc();

        avcodec_parameters_to_context(codec, format->streams[video]->codecpar);
        codec->err_recognition = AV_EF_EXPLODE;
        assert_int_equal(avcodec_open2(codec, NULL, NULL), 0);
        for (; av_read_frame(format, packet) >= 0; av_packet_unref(packet))
            count += packet->stream_index == video ? decode_packet(codec, packet, frame) : 0;
        count += decode_packet(codec, NULL, frame);
        av_frame_free(&frame);
        av_packet_free(&packet);
        avcodec_free_context(&codec);
    }
    avformat_close_input(&format);
    return count;
}

/* A later failure never leaves less to play than an earlier one. */
static void fail_each_call(const char *name, bool full) {
    int most = 0, steps = 0, nth = 1;

    for (;; nth++) {
        job work = {.input = input_clip, .output = name, .options = {"threads=1"}};

        disk_fail("failing", nth, full);
        const fwr_status status = job_run(&work);
        if (!disk_recover()) {
            assert_ok(status);
            assert_int_equal(count_decodable_frames(work.path), FRAMES);
            unlink(work.path);
            break;
        }

        const int frames = file_exists(work.path) ? count_decodable_frames(work.path) : 0;
        if (status != FWR_ERR_OUTPUT || frames < most)
            fail_msg("%s, call %d: status %d, %d frames after %d: %s", name, nth, status, frames,
                     most, work.error);
        assert_contains(work.error, name);
        assert_contains(work.error, full ? "No space left" : "Input/output error");
        assert_int_equal(work.counts.admitted, work.counts.delivered + work.counts.cancelled +
                                                   work.counts.dropped + work.counts.failed);
        steps += frames > most;
        most = frames;
        unlink(work.path);
    }
    assert_int_equal(most, FRAMES);
    assert_true(steps >= 2);
}

static void any_failed_call_is_an_error_and_leaves_what_plays(void **state) {
    const char *names[] = {"failing.mp4", "failing.mov", "failing.mkv", "failing.webm",
                           "failing.ts",  "failing.flv", "failing.avi", "failing.y4m",
                           "failing.nut", "failing.ogv"};

    (void)state;
    must_encode(.input = input_clip, .output = "warm.mp4");

    const int open_files = disk_open_files();

    /* A GPU takes a while to open a decoder, and the formats are the same on any device. */
    for (int i = 0; i < (test_on_cuda() ? 1 : FWR_COUNT(names)); i++) {
        if (!can_write(names[i], "libx264"))
            continue;
        fail_each_call(names[i], true);
        if (!test_on_cuda() && (i == 0 || i == 2))
            fail_each_call(names[i], false);
    }
    assert_int_equal(disk_open_files(), open_files);
}

static void any_failed_call_leaves_only_whole_stills(void **state) {
    (void)state;
    for (int nth = 1;; nth++) {
        job work = {.count = 3, .sphere = {320, 240, 0, 0}};

        work.output = test_text("failing%d-%%d.png", nth);
        disk_fail("failing", nth, true);
        const fwr_status status = job_run(&work);
        if (!disk_recover()) {
            assert_ok(status);
            assert_true(nth > 12);
            return;
        }
        assert_status(status, FWR_ERR_OUTPUT);
        assert_contains(work.error, "No space left");
        for (int i = 1; i <= 3; i++) {
            const char *path = test_scratch(test_text("failing%d-%d.png", nth, i));

            assert_true(!file_exists(path) || count_decodable_frames(path) == 1);
            assert_true(file_exists(path) || i > 1 || nth <= 4);
        }
    }
}

static void optional_file_that_fails_leaves_the_other_whole(void **state) {
    job work = {.input = input_clip, .output = "intact.mp4"};
    const char *path = test_scratch("failing-copy.ts");

    (void)state;
    job_build(&work);
    fwr_port *copy =
        fwr_add_encoder(work.pipeline, work.source,
                        fwr_encoder_params(.url = path, .live = true, .optional = true));
    disk_fail("failing", 8, true);
    assert_ok(fwr_pipeline_start(work.pipeline));
    assert_ok(fwr_pipeline_wait(work.pipeline, FWR_SECONDS(60)));
    assert_true(disk_recover());

    assert_status(fwr_encoder_status(copy), FWR_ERR_OUTPUT);
    assert_contains(fwr_last_error(), "No space left");
    assert_status(fwr_encoder_status(work.source), FWR_ERR_USAGE);
    assert_ok(job_end(&work));
    assert_int_equal(count_decodable_frames(work.path), FRAMES);
    assert_in_range(count_decodable_frames(path), 1, FRAMES - 1);
}

static int fail_at_frame_20(void *user, const fwr_host_step *step) {
    (void)step;
    return ++*(int *)user > 20;
}

static void failure_of_another_stage_keeps_every_encoded_frame(void **state) {
    const char *names[] = {"kept.mp4", "kept.mkv", "kept.ts"};

    (void)state;
    for (int i = 0; i < FWR_COUNT(names); i++) {
        job work = {.output = names[i]};
        int seen = 0;

        job_build(&work);
        fwr_add_host_stage(work.pipeline, work.source,
                           fwr_host_stage_params(.name = "faulty", .run = fail_at_frame_20,
                                                 .user = &seen, .sink = true));
        assert_ok(fwr_pipeline_start(work.pipeline));
        for (int n = 0; n < 20; n++)
            assert_ok(job_push(&work, n));
        job_await(&work, work.sink, 20);
        assert_ok(job_push(&work, 20));
        assert_status(job_end(&work), FWR_ERR_CALLBACK);
        assert_contains(work.error, "faulty");
        assert_in_range(count_decodable_frames(work.path), work.counts.delivered, 21);
        assert_true(work.counts.delivered >= 20);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_failed_call_is_an_error_and_leaves_what_plays),
        cmocka_unit_test(any_failed_call_leaves_only_whole_stills),
        cmocka_unit_test(failure_of_another_stage_keeps_every_encoded_frame),
        cmocka_unit_test(optional_file_that_fails_leaves_the_other_whole),
    };

    test_device();
    return cmocka_run_group_tests(tests, make_input_clip, NULL);
}
