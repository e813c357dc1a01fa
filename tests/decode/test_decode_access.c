/* Exact access to any frame, and the work that it takes. */
#include "playback.h"

#include "base/arith.h"
#include "media/decode/instance.h"
#include "media/ffmpeg/log.h"

#include <math.h>

/* Ways with no pipeline, so that a test decides what is wanted, and when. */
typedef struct bench {
    fwr_source footage;
    fwr_decoder_instance way[3];
    int ways;
    fwr_pool pool, host;
    sums expected;
    bool wanted[MOST_FRAMES];
    const fwr_log *outer;
} bench;

static bool is_wanted(const void *context, int64_t index) {
    return ((const bench *)context)->wanted[index];
}

/* With `as_nvdec`, software H.264 avoids flushes as NVDEC must. */
static bench *open_bench(const char *path, int ways, bool as_nvdec) {
    static bench b;
    fwr_device *device = test_device();
    const fwr_allocator allocator = fwr_device_allocator(device);
    const AVFrame *first;
    fwr_format format;
    int usual;

    b = (bench){.ways = ways, .expected = reference_sums(path, "yuv420p")};
    b.outer = fwr_av_enter(NULL);
    assert_ok(fwr_source_open(&b.footage, fwr_decoder_params(.url = path), NULL));
    assert_ok(fwr_source_index(&b.footage, true));
    assert_non_null(b.footage.index);
    for (int i = 0; i < ways; i++) {
        assert_ok(fwr_decoder_instance_open(&b.way[i], &b.footage, has_nvdec() ? device : NULL, 1));
        b.way[i].decoder.costly_flush |= as_nvdec && b.footage.syntax.h264;
    }
    assert_ok(fwr_decoder_instance_begin(&b.way[0], &first));
    assert_int_equal(first->format == AV_PIX_FMT_CUDA, has_nvdec());
    fwr_index_split(b.footage.index, 1, 1, &usual);

    assert_ok(fwr_frame_copier_format(first, &format));
    assert_ok(fwr_pool_create(&b.pool, &format, has_nvdec() ? FWR_MEMORY_DEVICE : FWR_MEMORY_HOST,
                              1, &allocator));
    assert_ok(fwr_pool_create(&b.host, &format, FWR_MEMORY_HOST, 1, &allocator));
    for (int i = 0; i < ways; i++) {
        fwr_seeker *seeker = &b.way[i].seeker;

        seeker->way = i;
        seeker->ways = ways;
        seeker->wanted = is_wanted;
        seeker->context = &b;
        assert_ok(fwr_frame_copier_open(&b.way[i].delivery, &b.footage, device, &b.pool));
    }
    b.footage.counts.packets = 0;
    return &b;
}

static void close_bench(bench *b) {
    for (int i = 0; i < b->ways; i++)
        fwr_decoder_instance_close(&b->way[i]);
    assert_int_equal(b->footage.counts.mapped, b->footage.counts.unmapped);
    assert_false(b->footage.remarks & FWR_REMARK_DAMAGE);
    fwr_pool_destroy(&b->pool);
    fwr_pool_destroy(&b->host);
    fwr_source_close(&b->footage);
    fwr_av_leave(b->outer);
}

static void assert_frame(bench *b, int index) {
    fwr_decoder_instance *way = &b->way[b->footage.index->frames[index].stretch % b->ways];
    fwr_device *device = test_device();
    const fwr_image_transfer download = {.format = &b->pool.format,
                                         .to = &b->host.frames[0].image,
                                         .from = &b->pool.frames[0].image,
                                         .from_memory = b->pool.memory};

    assert_ok(fwr_decoder_instance_fill(way, index, &b->pool.frames[0].image));
    b->wanted[index] = false;
    assert_ok(fwr_device_transfer(device, way->decoder.stream, &download));
    if (has_nvdec()) {
        assert_ok(device->ops->fence_record(device, way->delivery.fence, way->decoder.stream));
        assert_ok(device->ops->fence_wait(device, way->delivery.fence));
    }
    if (sum_of(download.to) != b->expected.of[index])
        fail_msg("frame %d of %s is wrong, with %d ways", index, b->footage.url, b->ways);
}

static void fetch_wanted(bench *b) {
    for (int i = 0; i < b->expected.count; i++) {
        if (b->wanted[i])
            assert_frame(b, i);
    }
}

/* In order; then sets of every density, with hints that are true; then with hints that lie. */
static void assert_exact(const char *path) {
    uint64_t seed = 7;

    for (int round = has_nvdec(); round < 2; round++) {
        bench *b = open_bench(path, round ? 2 : 1, round);
        const uint32_t count = (uint32_t)b->expected.count;

        assert_int_equal(b->footage.frame_count, count);
        for (uint32_t one_in = 1; one_in < 30; one_in *= 3) {
            for (uint32_t i = 0; i < count; i++)
                b->wanted[i] = test_random(&seed) % one_in == 0;
            fetch_wanted(b);
        }
        for (int i = 0; i < 30; i++) {
            b->wanted[test_random(&seed) % count] = true;
            assert_frame(b, (int)(test_random(&seed) % count));
        }
        close_bench(b);
    }
}

static const char *closed_groups(void) {
    return clip("closed.mp4", PICTURE X264);
}

static void any_frame_of_any_container_is_exact(void **state) {
    (void)state;
    assert_exact(closed_groups());
    assert_exact(clip("closed.ts", PICTURE AUDIO X264 "-c:a aac"));
    assert_exact(clip("no-b.mkv", PICTURE AUDIO X264_WITH(":bframes=0") "-c:a aac"));
    if (has_nvdec())
        return;
    assert_exact(clip("closed.mkv", PICTURE X264));
    assert_exact(clip("closed.flv", PICTURE X264));
}

static void open_h264_groups_are_exact(void **state) {
    (void)state;
    assert_exact(clip("open.mp4", PICTURE X264_WITH(":open-gop=1")));
    assert_exact(clip("open.ts", PICTURE X264_WITH(":open-gop=1")));
}

static void key_frames_that_only_begin_a_refresh_are_no_entries(void **state) {
    (void)state;
    assert_exact(clip("refresh.mp4", PICTURE X264_WITH(":intra-refresh=1:bframes=0:ref=1")));
}

static void hevc_is_exact_with_open_groups_and_temporal_layers(void **state) {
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

static void key_frames_alone_cost_a_packet_each(void **state) {
    bench *b = open_bench(closed_groups(), 1, false);
    (void)state;

    b->wanted[15] = b->wanted[30] = b->wanted[45] = true;
    fetch_wanted(b);
    /* On NVDEC two more push the last one out. */
    assert_int_equal(b->footage.counts.packets, has_nvdec() ? 5 : 3);
    assert_int_equal(b->footage.counts.copies, 3);
    close_bench(b);
}

static void unwanted_frames_are_decoded_only_if_referred_to(void **state) {
    bench *b = open_bench(closed_groups(), 1, false);
    (void)state;

    assert_frame(b, 45);
    const int64_t packets = b->footage.counts.packets;
    const int64_t mapped = b->footage.counts.mapped;

    /* In the file, 38 follows I 30, P 34, and the B-frames 32, 31 and 33. */
    assert_frame(b, 38);
    assert_int_equal(b->footage.counts.packets - packets, has_nvdec() ? 4 + 2 : 4);
    assert_int_equal(b->footage.counts.mapped - mapped, has_nvdec());
    close_bench(b);
}

static void ways_decode_no_closed_group_twice(void **state) {
    bench *b = open_bench(closed_groups(), 3, true);
    (void)state;

    memset(b->wanted, true, sizeof b->wanted);
    fetch_wanted(b);
    /* The first frame took three packets before the count began; each way ends on two fillers. */
    assert_int_equal(b->footage.counts.packets, CLIP_FRAMES - 3 + 3 * 2);
    assert_int_equal(b->footage.counts.flushes, 0);
    close_bench(b);
}

static void short_jumps_among_open_groups_avoid_a_costly_flush(void **state) {
    bench *b = open_bench(clip("open.mp4", PICTURE X264_WITH(":open-gop=1")), 1, true);
    (void)state;

    assert_frame(b, 50);
    assert_frame(b, 20);
    assert_int_equal(b->footage.counts.flushes, 0);
    close_bench(b);
}

static void stepping_frame_by_frame_does_not_start_over_each_time(void **state) {
    bench *b = open_bench(closed_groups(), 1, false);
    (void)state;

    for (int i = 0; i < CLIP_FRAMES; i++)
        assert_frame(b, i);
    assert_in_range(b->footage.counts.packets, CLIP_FRAMES - 3, CLIP_FRAMES * 3 / 2);
    close_bench(b);
}

static void range_is_exact_in_every_kind_of_input(void **state) {
    const char *const paths[] = {closed_groups(), clip("range.mkv", PICTURE X264),
                                 clip("range.ts", PICTURE X264), clip("range.h264", PICTURE X264),
                                 clip("range.y4m", PICTURE "-pix_fmt yuv420p")};
    (void)state;

    /* NVDEC is slow to open, and sees no difference between containers. */
    for (int i = 0; i < (has_nvdec() ? 1 : FWR_COUNT(paths)); i++) {
        const sums expected = reference_sums(paths[i], "yuv420p");
        const playback *on =
            play(fwr_decoder_params(.url = paths[i], .start = 1.1, .duration = 0.5));
        const playback *off = play(fwr_decoder_params(.url = paths[i], .start = 1.11));

        assert_same_sums(&on->sums, &expected, 33, 15);
        assert_same_sums(&off->sums, &expected, 34, 26);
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
    const char *const paths[] = {closed_groups(), clip("range.h264", PICTURE X264)};
    (void)state;

    for (int i = 0; i < FWR_COUNT(paths); i++) {
        playback *p = open_playback(fwr_decoder_params(.url = paths[i], .on_demand = true));
        const sums expected = reference_sums(paths[i], "yuv420p");
        fwr_job_id past;

        start_playback(p);
        assert_ok(fwr_request(p->pipeline, CLIP_FRAMES, NULL, TIMEOUT, &past));
        assert_status(fwr_job_wait(p->pipeline, past, TIMEOUT), FWR_DROPPED);
        for (int j = 0; j < FWR_COUNT(asked); j++)
            assert_ok(fwr_request(p->pipeline, asked[j], NULL, TIMEOUT, NULL));
        for (int j = 0; j < FWR_COUNT(asked); j++) {
            assert_true(pull_frame(p));
            assert_int_equal(p->sums.of[j], expected.of[asked[j]]);
            assert_true(fabs(p->seconds[j] - asked[j] / 30.0) < 1e-6);
        }
        close_playback(p);
    }
}

static void an_urgent_request_takes_its_reference_frames_past_a_full_queue(void **state) {
    enum {
        URGENT = CLIP_FRAMES - 2
    };
    const sums expected = reference_sums(closed_groups(), "yuv420p");
    fwr_pipeline *p = fwr_pipeline_create(
        test_device(), fwr_pipeline_params(.max_requests = CLIP_FRAMES, .depth = 1));
    fwr_port *frames = fwr_add_decoder(
        p, fwr_decoder_params(.url = closed_groups(), .on_demand = true, .max_decoders = 1));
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

    /* Nothing has been pulled, so the requests before it in its group are still stuck in the queue.
     */
    assert_ok(fwr_timeline_wait(decoded, 1, NULL, TIMEOUT));
    assert_ok(fwr_pull(out, TIMEOUT, &frame));
    assert_int_equal(fwr_frame_job(frame), urgent);
    assert_int_equal(sum_of(fwr_frame_image(frame)), expected.of[URGENT]);

    assert_ok(fwr_request(p, 0, NULL, FWR_NO_WAIT, NULL));
    fwr_pipeline_destroy(p);
    assert_ok(fwr_timeline_destroy(decoded));
}

static void time_finds_the_frame_on_show(void **state) {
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
        cmocka_unit_test(open_h264_groups_are_exact),
        cmocka_unit_test(key_frames_that_only_begin_a_refresh_are_no_entries),
        cmocka_unit_test(hevc_is_exact_with_open_groups_and_temporal_layers),
        cmocka_unit_test(vp9_is_exact),
        cmocka_unit_test(key_frames_alone_cost_a_packet_each),
        cmocka_unit_test(unwanted_frames_are_decoded_only_if_referred_to),
        cmocka_unit_test(ways_decode_no_closed_group_twice),
        cmocka_unit_test(short_jumps_among_open_groups_avoid_a_costly_flush),
        cmocka_unit_test(stepping_frame_by_frame_does_not_start_over_each_time),
        cmocka_unit_test(range_is_exact_in_every_kind_of_input),
        cmocka_unit_test(requests_come_back_exact_with_and_without_an_index),
        cmocka_unit_test(an_urgent_request_takes_its_reference_frames_past_a_full_queue),
        cmocka_unit_test(time_finds_the_frame_on_show),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
