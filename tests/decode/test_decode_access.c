/* Exact access to any frame, and the work that it takes. */
#include "playback.h"

#include "base/arith.h"
#include "media/decode/instance.h"
#include "media/ffmpeg/log.h"

#include <math.h>

/* Decoder instances with no pipeline, so that a test decides what is wanted, and when. */
typedef struct fixture {
    fwr_source source;
    fwr_decode_counts counts;
    fwr_decoder_instance instance[3];
    int instances;
    fwr_pool pool, host;
    checksums expected;
    bool wanted[MAX_FRAMES];
    const fwr_log *outer;
} fixture;

static bool is_wanted(const void *context, int64_t index) {
    return ((const fixture *)context)->wanted[index];
}

/* With `as_hwaccel`, H.264 is decoded in software, but avoids flushes as FFmpeg's NVDEC must. */
static fixture *open_fixture(const char *path, int instances, bool as_hwaccel) {
    static fixture f;
    const bool nvdec = has_nvdec() && !as_hwaccel;
    fwr_device *device = test_device();
    const fwr_allocator allocator = fwr_device_allocator(device);
    const AVFrame *first;
    fwr_format format;
    int typical;

    f = (fixture){.instances = instances, .expected = reference_checksums(path, "yuv420p")};
    f.outer = fwr_av_enter(NULL);
    assert_ok(fwr_source_open(&f.source, fwr_decoder_params(.url = path), NULL));
    assert_ok(fwr_source_index(&f.source, true));
    assert_non_null(f.source.timing.index);
    for (int i = 0; i < instances; i++) {
        assert_ok(fwr_decoder_instance_open(&f.instance[i], &f.source, &f.counts,
                                            nvdec ? device : NULL, 1));
        f.instance[i].decoder.costly_flush |= as_hwaccel && f.source.video.syntax.h264;
    }
    assert_ok(fwr_decoder_instance_read_first(&f.instance[0], &first));
    assert_int_equal(first->format == AV_PIX_FMT_CUDA, nvdec);
    fwr_index_split(f.source.timing.index, 1, 1, &typical);

    assert_ok(fwr_frame_copier_format(first, &format));
    assert_ok(fwr_pool_create(&f.pool, &format, nvdec ? FWR_MEMORY_DEVICE : FWR_MEMORY_HOST, 1,
                              &allocator));
    assert_ok(fwr_pool_create(&f.host, &format, FWR_MEMORY_HOST, 1, &allocator));
    for (int i = 0; i < instances; i++) {
        f.instance[i].reader->hints = (fwr_read_hints){i, instances, is_wanted, &f};
        assert_ok(fwr_frame_copier_open(&f.instance[i].copier, f.instance[i].decoder.params.context,
                                        device, &f.pool));
    }
    f.counts.packets = 0;
    return &f;
}

static void close_fixture(fixture *f) {
    for (int i = 0; i < f->instances; i++)
        fwr_decoder_instance_close(&f->instance[i]);
    assert_int_equal(f->counts.mapped, f->counts.unmapped);
    assert_false(f->source.log.logged & FWR_ONCE_DAMAGED);
    fwr_pool_destroy(&f->pool);
    fwr_pool_destroy(&f->host);
    fwr_source_close(&f->source);
    fwr_av_leave(f->outer);
}

static void assert_frame(fixture *f, int index) {
    fwr_decoder_instance *instance =
        &f->instance[f->source.timing.index->frames[index].segment % f->instances];
    fwr_device *device = test_device();
    const fwr_image_transfer download = {.format = &f->pool.format,
                                         .to = &f->host.frames[0].image,
                                         .from = &f->pool.frames[0].image,
                                         .from_memory = f->pool.memory};

    assert_ok(fwr_decoder_instance_read(instance, index, &f->pool.frames[0].image));
    f->wanted[index] = false;
    assert_ok(fwr_device_transfer(device, instance->decoder.stream, &download));
    if (instance->copier.fence) {
        assert_ok(
            device->ops->fence_record(device, instance->copier.fence, instance->decoder.stream));
        assert_ok(device->ops->fence_wait(device, instance->copier.fence));
    }
    if (checksum_of(download.to) != f->expected.of[index])
        fail_msg("frame %d of %s is wrong, with %d instances", index, f->source.url, f->instances);
}

static void read_wanted(fixture *f) {
    for (int i = 0; i < f->expected.count; i++) {
        if (f->wanted[i])
            assert_frame(f, i);
    }
}

/* In order; then sets of every density, with correct hints; then with wrong hints. */
static void assert_exact(const char *path) {
    uint64_t seed = 7;

    for (int round = has_nvdec(); round < 2; round++) {
        fixture *f = open_fixture(path, round ? 2 : 1, round && !has_nvdec());
        const uint32_t count = (uint32_t)f->expected.count;

        assert_int_equal(f->source.timing.frame_count, count);
        for (uint32_t one_in = 1; one_in < 30; one_in *= 3) {
            for (uint32_t i = 0; i < count; i++)
                f->wanted[i] = test_random(&seed) % one_in == 0;
            read_wanted(f);
        }
        for (int i = 0; i < 30; i++) {
            f->wanted[test_random(&seed) % count] = true;
            assert_frame(f, (int)(test_random(&seed) % count));
        }
        close_fixture(f);
    }
}

static const char *closed_gops(void) {
    return clip("closed.mp4", PICTURE X264);
}

static void any_frame_of_any_container_is_exact(void **state) {
    (void)state;
    assert_exact(closed_gops());
    assert_exact(clip("closed.ts", PICTURE AUDIO X264 "-c:a aac"));
    assert_exact(clip("no-b.mkv", PICTURE AUDIO X264_WITH(":bframes=0") "-c:a aac"));
    if (has_nvdec())
        return;
    assert_exact(clip("closed.mkv", PICTURE X264));
    assert_exact(clip("closed.flv", PICTURE X264));
}

static void open_h264_gops_are_exact(void **state) {
    (void)state;
    assert_exact(clip("open.mp4", PICTURE X264_WITH(":open-gop=1")));
    assert_exact(clip("open.ts", PICTURE X264_WITH(":open-gop=1")));
}

static void keyframes_that_only_begin_a_refresh_are_not_random_access_points(void **state) {
    (void)state;
    assert_exact(clip("refresh.mp4", PICTURE X264_WITH(":intra-refresh=1:bframes=0:ref=1")));
}

static void hevc_is_exact_with_open_gops_and_temporal_layers(void **state) {
    (void)state;
    assert_exact(clip("hevc-open.mp4", PICTURE X265_WITH("")));
    assert_exact(clip("hevc-layers.ts", PICTURE X265_WITH(":temporal-layers=1")));
    assert_exact(clip("hevc-radl.mkv", PICTURE X265_WITH(":open-gop=0:radl=2")));
}

static void vp9_is_exact(void **state) {
    (void)state;
    assert_exact(
        clip("vp9.webm", PICTURE "-c:v libvpx-vp9 -deadline realtime -g 15 -pix_fmt yuv420p"));
}

static void keyframes_alone_cost_a_packet_each(void **state) {
    fixture *f = open_fixture(closed_gops(), 1, false);
    (void)state;

    f->wanted[15] = f->wanted[30] = f->wanted[45] = true;
    read_wanted(f);
    assert_int_equal(f->counts.packets, 3);
    assert_int_equal(f->counts.copies, 3);
    close_fixture(f);
}

static void unwanted_frames_are_decoded_only_if_referred_to(void **state) {
    fixture *f = open_fixture(closed_gops(), 1, false);
    (void)state;

    assert_frame(f, 45);
    const int64_t packets = f->counts.packets;
    const int64_t mapped = f->counts.mapped;

    /* In the file, 38 follows I 30, P 34, and the B-frames 32, 31 and 33. */
    assert_frame(f, 38);
    assert_int_equal(f->counts.packets - packets, 4);
    assert_int_equal(f->counts.mapped - mapped, has_nvdec());
    close_fixture(f);
}

static void instances_decode_no_closed_gop_twice(void **state) {
    fixture *f = open_fixture(closed_gops(), 3, true);
    (void)state;

    memset(f->wanted, true, sizeof f->wanted);
    read_wanted(f);
    /* The first frame took three packets before the count began; each instance ends on two padding
     * packets. */
    assert_int_equal(f->counts.packets, CLIP_FRAMES - 3 + 3 * 2);
    assert_int_equal(f->counts.flushes, 0);
    close_fixture(f);
}

static void short_seeks_among_open_gops_avoid_a_costly_flush(void **state) {
    fixture *f = open_fixture(clip("open.mp4", PICTURE X264_WITH(":open-gop=1")), 1, true);
    (void)state;

    assert_frame(f, 50);
    assert_frame(f, 20);
    assert_int_equal(f->counts.flushes, 0);
    close_fixture(f);
}

static void stepping_frame_by_frame_does_not_start_over_each_time(void **state) {
    fixture *f = open_fixture(closed_gops(), 1, false);
    (void)state;

    for (int i = 0; i < CLIP_FRAMES; i++)
        assert_frame(f, i);
    assert_in_range(f->counts.packets, CLIP_FRAMES - 3, CLIP_FRAMES * 3 / 2);
    close_fixture(f);
}

static void range_is_exact_in_every_kind_of_input(void **state) {
    const char *const paths[] = {closed_gops(), clip("range.mkv", PICTURE X264),
                                 clip("range.ts", PICTURE X264), clip("range.h264", PICTURE X264),
                                 clip("range.y4m", PICTURE "-pix_fmt yuv420p")};
    (void)state;

    /* NVDEC is slow to open, and sees no difference between containers. */
    for (int i = 0; i < (has_nvdec() ? 1 : FWR_COUNT(paths)); i++) {
        const checksums expected = reference_checksums(paths[i], "yuv420p");
        const playback *on =
            play(fwr_decoder_params(.url = paths[i], .start = 1.1, .duration = 0.5));
        const playback *off = play(fwr_decoder_params(.url = paths[i], .start = 1.11));

        assert_same_checksums(&on->checksums, &expected, 33, 15);
        assert_same_checksums(&off->checksums, &expected, 34, 26);
        assert_steady(on, 0, 30);
        assert_steady(off, 0, 30);
        assert_int_equal(on->info.frame_count, 15);
        assert_int_equal(on->copies, 15);
        if (i != 3)
            assert_in_range(on->packets, 15, 25);
        assert_contains(refusal(fwr_decoder_params(.url = paths[i], .start = 2), FWR_ERR_INPUT),
                        "no frame in that range");
    }
}

static void requests_come_back_exact_with_and_without_an_index(void **state) {
    static const int asked[] = {44, 3, 3, 59, 0, 16, 15, 14};
    const char *const paths[] = {closed_gops(), clip("range.h264", PICTURE X264)};
    (void)state;

    for (int i = 0; i < FWR_COUNT(paths); i++) {
        playback *p = open_playback(fwr_decoder_params(.url = paths[i], .on_demand = true));
        const checksums expected = reference_checksums(paths[i], "yuv420p");
        fwr_job_id past;

        start_playback(p);
        if (i == 1) {
            fwr_frame *frame;

            assert_ok(fwr_request(p->pipeline, CLIP_FRAMES, NULL, TIMEOUT, &past));
            assert_status(fwr_pull(p->output, TIMEOUT, &frame), FWR_DROPPED);
            assert_contains(fwr_last_error(), "no frame 60");
            assert_status(fwr_pull(p->output, FWR_NO_WAIT, &frame), FWR_TIMEOUT);
            assert_status(fwr_job_wait(p->pipeline, past, TIMEOUT), FWR_DROPPED);
            assert_contains(fwr_last_error(), test_text("job %d was dropped", (int)past));
        }
        assert_status(fwr_request(p->pipeline, CLIP_FRAMES, NULL, TIMEOUT, NULL), FWR_END);
        assert_contains(fwr_last_error(), "ends before frame 60");
        assert_status(fwr_request(p->pipeline, INT64_MAX, NULL, TIMEOUT, NULL), FWR_END);
        for (int j = 0; j < FWR_COUNT(asked); j++)
            assert_ok(fwr_request(p->pipeline, asked[j], NULL, TIMEOUT, NULL));
        for (int j = 0; j < FWR_COUNT(asked); j++) {
            assert_true(pull_frame(p));
            assert_int_equal(p->checksums.of[j], expected.of[asked[j]]);
            assert_true(fabs(p->seconds[j] - asked[j] / 30.0) < 1e-6);
        }
        close_playback(p);
    }
}

static void an_urgent_request_takes_its_reference_frames_past_a_full_queue(void **state) {
    enum {
        URGENT = CLIP_FRAMES - 2
    };
    const checksums expected = reference_checksums(closed_gops(), "yuv420p");
    fwr_pipeline *p = fwr_pipeline_create(
        test_device(), fwr_pipeline_params(.max_requests = CLIP_FRAMES, .depth = 1));
    fwr_port *frames = fwr_add_decoder(
        p, fwr_decoder_params(.url = closed_gops(), .on_demand = true, .max_decoders = 1));
    fwr_port *out = fwr_add_output(p, frames, fwr_output_params(.any_order = true));
    fwr_timeline *decoded = fwr_timeline_create(test_device(), NULL);
    fwr_job_id urgent;
    fwr_frame *frame;
    (void)state;

    assert_ok(fwr_pipeline_start(p));
    for (int i = 0; i < CLIP_FRAMES - 1; i++)
        assert_ok(fwr_request(p, i, NULL, TIMEOUT, NULL));
    assert_ok(fwr_request(
        p, URGENT,
        fwr_job_params(.priority = 1, .signals = &(fwr_point){decoded, 1}, .signal_count = 1),
        TIMEOUT, &urgent));
    assert_status(fwr_request(p, 0, NULL, FWR_MS(10), NULL), FWR_TIMEOUT);

    /* Nothing has been pulled, so the requests before it in its GOP are still queued. */
    assert_ok(fwr_timeline_wait(decoded, 1, NULL, TIMEOUT));
    assert_ok(fwr_pull(out, TIMEOUT, &frame));
    assert_int_equal(fwr_frame_job(frame), urgent);
    assert_int_equal(checksum_of(fwr_frame_image(frame)), expected.of[URGENT]);

    assert_ok(fwr_request(p, 0, NULL, FWR_NO_WAIT, NULL));
    fwr_pipeline_destroy(p);
    assert_ok(fwr_timeline_destroy(decoded));
}

static fwr_status encode_requests(const char *name, int first, int second) {
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *frames =
        fwr_add_decoder(p, fwr_decoder_params(.url = closed_gops(), .on_demand = true));

    fwr_add_encoder(p, frames, fwr_encoder_params(.url = test_scratch(name)));
    assert_ok(fwr_pipeline_start(p));
    assert_ok(fwr_request(p, first, NULL, TIMEOUT, NULL));
    assert_ok(fwr_request(p, second, NULL, TIMEOUT, NULL));

    const fwr_status status = fwr_pipeline_finish(p, TIMEOUT);
    if (status != FWR_OK)
        assert_contains(fwr_pipeline_error(p),
                        test_text("frame %d was requested after frame %d", second, first));
    fwr_pipeline_destroy(p);
    return status;
}

static void requests_out_of_order_fail_a_video_but_not_stills(void **state) {
    (void)state;
    assert_ok(encode_requests("forwards.y4m", 3, 9));
    assert_status(encode_requests("backwards.y4m", 9, 3), FWR_ERR_USAGE);
    assert_status(encode_requests("twice.y4m", 3, 3), FWR_ERR_USAGE);
    assert_ok(encode_requests("backwards%d.png", 9, 3));
}

static void time_finds_the_displayed_frame(void **state) {
    static const struct {
        double seconds;
        int frame;
    } cases[] = {{0, 0},  {0.03, 0},       {1 / 30.0, 1}, {2 / 30.0, 2},
                 {1, 19}, {35 / 30.0, 20}, {2.49, 59}};
    const char *path = clip("gap.mkv", PICTURE "-vf 'setpts=PTS+gte(N\\,20)*15' "
                                               "-fps_mode passthrough " X264);
    playback *p = open_playback(fwr_decoder_params(.url = path, .on_demand = true));
    int64_t index;
    (void)state;

    for (int i = 0; i < FWR_COUNT(cases); i++) {
        assert_ok(fwr_decoder_frame_at(p->decoder, cases[i].seconds, &index));
        assert_int_equal(index, cases[i].frame);
    }
    assert_status(fwr_decoder_frame_at(p->decoder, 2.5, &index), FWR_END);
    assert_status(fwr_decoder_frame_at(p->decoder, NAN, &index), FWR_ERR_USAGE);
    assert_status(fwr_decoder_frame_at(p->output, 0, &index), FWR_ERR_USAGE);
    fwr_pipeline_destroy(p->pipeline);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_frame_of_any_container_is_exact),
        cmocka_unit_test(open_h264_gops_are_exact),
        cmocka_unit_test(keyframes_that_only_begin_a_refresh_are_not_random_access_points),
        cmocka_unit_test(hevc_is_exact_with_open_gops_and_temporal_layers),
        cmocka_unit_test(vp9_is_exact),
        cmocka_unit_test(keyframes_alone_cost_a_packet_each),
        cmocka_unit_test(unwanted_frames_are_decoded_only_if_referred_to),
        cmocka_unit_test(instances_decode_no_closed_gop_twice),
        cmocka_unit_test(short_seeks_among_open_gops_avoid_a_costly_flush),
        cmocka_unit_test(stepping_frame_by_frame_does_not_start_over_each_time),
        cmocka_unit_test(range_is_exact_in_every_kind_of_input),
        cmocka_unit_test(requests_come_back_exact_with_and_without_an_index),
        cmocka_unit_test(an_urgent_request_takes_its_reference_frames_past_a_full_queue),
        cmocka_unit_test(time_finds_the_displayed_frame),
        cmocka_unit_test(requests_out_of_order_fail_a_video_but_not_stills),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
