/* The device's pool of NVDEC decoders, on a GPU and on the mock. */
#include "nvdec_mock.h"
#include "playback.h"

#include "api/graph.h"
#include "base/arith.h"
#include "base/os/clock.h"
#include "media/decode/nvdec/caps.h"
#include "media/decode/nvdec/pool.h"
#include "support/driver.h"

#define SOURCE(size) "-f lavfi -i testsrc2=s=" size ":r=25:d=0.8 "

static nvdec_mock_state *mock;
static fwr_device *device; /* each case's own, so that its pool starts empty */

static int open_device(void **state) {
    (void)state;
    assert_ok(fwr_device_open(fwr_device_params(.kind = FWR_DEVICE_CUDA), &device));
    use_device_for_playback(device);
    return 0;
}

static int close_device(void **state) {
    (void)state;
    if (mock) {
        mock->hold_opening = mock->hold_closing = mock->refuse_reconfiguring = false;
        mock->ignore_sequences = false;
        mock->most_decoders = 0;
    }
    fwr_device_close(device);
    return mock ? mock->decoders : 0;
}

static void need_mock(void) {
    if (!mock)
        test_skip("only the mock of NVDEC can be made to block or fail");
}

static void await_held_call(void) {
    const int64_t deadline = fwr_deadline(TIMEOUT);

    while (!mock->held && fwr_now() < deadline)
        fwr_sleep(FWR_MS(1));
    assert_int_equal(mock->held, 1);
}

static const char *large(void) {
    return clip("closed.mp4", PICTURE X264);
}

static const char *small(void) {
    return clip("pool-small.ts", SOURCE("250x138") X264_WITH(":open-gop=1"));
}

static const char *small_hevc(void) {
    return clip("pool-hevc.mp4", SOURCE("256x144") X265_WITH(""));
}

static playback *assert_like_software(const char *path) {
    playback *p = play(fwr_decoder_params(.url = path));
    const playback *software = play(fwr_decoder_params(.url = path, .software = true));

    assert_contains(p->detail, "nvdec");
    assert_string_equal(p->warnings, "");
    assert_same_checksums(&p->checksums, &software->checksums, 0, software->checksums.count);
    assert_memory_equal(p->seconds, software->seconds, sizeof p->seconds);
    assert_memory_equal(&p->info.color, &software->info.color, sizeof p->info.color);
    return p;
}

static void one_decoder_serves_other_files_and_sizes_exactly(void **state) {
    const char *tagged = clip(
        "pool-tagged.mkv",
        SOURCE("320x192") X264_WITH(":crop-rect=0,0,2,6") "-color_range pc -colorspace bt470bg "
                                                          "-chroma_sample_location center");
    (void)state;

    /* The first is left with frames inside it. */
    fwr_pipeline_destroy(open_playback(fwr_decoder_params(.url = large()))->pipeline);
    assert_like_software(tagged);
    assert_like_software(small());
    assert_like_software(large());

    const fwr_nvdec_counts counts = fwr_nvdec_pool_counts(device);
    assert_int_equal(counts.opened, 1);
    assert_int_equal(counts.reused, 1);
    assert_int_equal(counts.reconfigured, 2);
    assert_int_equal(counts.idle, 1);
}

static void new_decoder_has_room_for_the_sizes_before_it(void **state) {
    const char *tall = clip("pool-tall.mp4", SOURCE("144x256") X264);
    (void)state;

    assert_like_software(large());
    assert_like_software(tall);

    playback *first = open_playback(fwr_decoder_params(.url = large()));
    assert_like_software(large());
    fwr_pipeline_destroy(first->pipeline);
    assert_int_equal(fwr_nvdec_pool_counts(device).opened, 2);
}

static void hevc_is_exact_in_every_format_and_keeps_its_hdr_metadata(void **state) {
    const char *hdr =
        clip("pool-hdr.ts", SOURCE("256x144") X265_WITH(
                                ":transfer=smpte2084:chromaloc=2:max-cll=900,300:master-display="
                                "'G(1,2)B(3,4)R(5,6)WP(7,8)L(10000000,1)'") "-pix_fmt yuv420p10le");
    (void)state;

    assert_like_software(small_hevc());
    assert_like_software(clip("pool-narrow.mkv", SOURCE("162x146") X265_WITH("")));
    assert_like_software(clip("pool-444.mp4", SOURCE("256x144") X265_WITH("") "-pix_fmt yuv444p"));
    assert_like_software(hdr);
    assert_int_equal(fwr_nvdec_pool_counts(device).idle, fwr_nvdec_pool_counts(device).opened);

    const playback *p = open_playback(fwr_decoder_params(.url = hdr));
    const playback *software = open_playback(fwr_decoder_params(.url = hdr, .software = true));
    const fwr_hdr_metadata *metadata = &fwr_graph_stage(p->pipeline, 0)->video.hdr;

    assert_int_equal(metadata->max_cll, 900);
    assert_memory_equal(metadata, &fwr_graph_stage(software->pipeline, 0)->video.hdr,
                        sizeof *metadata);
    fwr_pipeline_destroy(p->pipeline);
    fwr_pipeline_destroy(software->pipeline);
}

static void stream_may_change_to_another_size_and_to_what_nvdec_refuses(void **state) {
    const char *refused = clip("pool-422.ts", SOURCE("250x138") X264 "-pix_fmt yuv422p");
    const char *other = clip("pool-other.ts", SOURCE("320x192") X264);
    const char *path = test_scratch("changing.ts");
    (void)state;

    test_must_run("cat %s %s %s %s >%s", small(), other, small(), refused, path);

    const playback *p = play(fwr_decoder_params(.url = path, .max_decoders = 1));
    const checksums expected = reference_checksums(small(), "yuv420p");
    assert_int_equal(p->checksums.count, 4 * expected.count);
    assert_string_equal(p->warnings, "");
    assert_contains(p->notices, "in software");
    for (int i = 0; i < expected.count; i++) {
        assert_int_equal(p->checksums.of[i], expected.of[i]);
        assert_int_equal(p->checksums.of[2 * expected.count + i], expected.of[i]);
    }
}

/* The mock has no hwaccel, so there such a file is decoded in software. */
static void assert_left_to_ffmpeg(const char *path) {
    const playback *p = play(fwr_decoder_params(.url = path));
    const playback *software = play(fwr_decoder_params(.url = path, .software = true));

    assert_string_equal(p->warnings, "");
    assert_same_checksums(&p->checksums, &software->checksums, 0, software->checksums.count);
    assert_int_equal(fwr_nvdec_pool_counts(device).opened, 0);
}

static void h264_that_is_cropped_on_the_left_or_at_the_top_is_exact(void **state) {
    (void)state;
    assert_left_to_ffmpeg(clip("pool-left.mp4", SOURCE("320x192") X264_WITH(":crop-rect=8,0,0,0")));
    assert_left_to_ffmpeg(clip("pool-top.ts", SOURCE("320x192") X264_WITH(":crop-rect=0,4,2,6")));
}

static void hevc_that_is_cropped_on_the_left_or_at_the_top_is_exact(void **state) {
    const char *path =
        clip("pool-top.mp4", SOURCE("256x160") X265_WITH("") "-bsf:v hevc_metadata=crop_top=4");
    (void)state;

    assert_left_to_ffmpeg(path);
}

static void crop_may_move_to_the_left_while_the_size_stays(void **state) {
    const char *right = clip("pool-right.ts", SOURCE("320x192") X264_WITH(":crop-rect=0,0,8,0"));
    const char *left = clip("pool-left.ts", SOURCE("320x192") X264_WITH(":crop-rect=8,0,0,0"));
    const char *path = test_scratch("moving.ts");
    (void)state;

    test_must_run("cat %s %s >%s", right, left, path);

    const playback *p = play(fwr_decoder_params(.url = path, .max_decoders = 1));
    const playback *software = play(fwr_decoder_params(.url = path, .software = true));
    assert_same_checksums(&p->checksums, &software->checksums, 0, 40);
}

static void picture_beyond_the_parsers_limits_is_decoded(void **state) {
    (void)state;
    assert_left_to_ffmpeg(clip("pool-wide.mp4", SOURCE("8448x64") X264 "-frames:v 3"));
}

static void sequence_that_the_parser_ignores_is_decoded(void **state) {
    (void)state;

    need_mock();
    mock->ignore_sequences = true;
    assert_left_to_ffmpeg(small());
}

static void seeking_among_open_gops_opens_no_decoder(void **state) {
    const char *path = clip("open.mp4", PICTURE X264_WITH(":open-gop=1"));
    const checksums expected = reference_checksums(path, "yuv420p");
    playback *p = open_playback(fwr_decoder_params(.url = path, .on_demand = true));
    uint64_t seed = 5;
    (void)state;

    start_playback(p);
    for (int i = 0; i < 30; i++) {
        const uint32_t index = test_random(&seed) % CLIP_FRAMES;

        assert_ok(fwr_request(p->pipeline, index, NULL, TIMEOUT, NULL));
        assert_true(pull_frame(p));
        assert_int_equal(p->checksums.of[i], expected.of[index]);
    }
    close_playback(p);
    assert_string_equal(p->warnings, "");
    assert_true(p->flushes > 0);
    assert_int_equal(fwr_nvdec_pool_counts(device).opened, 1);
}

static void many_inputs_share_the_engines(void **state) {
    const char *once = clip("pool-gop.mp4", "-f lavfi -i color=s=1920x1080:r=30:d=0.5 " X264);
    const char *path = clip("pool-long.mp4", test_text("-stream_loop 19 -i %s -c copy", once));
    playback *inputs[8];
    const int count = FWR_COUNT(inputs), engines = fwr_nvdec_engines(device, AV_CODEC_ID_H264);
    (void)state;

    for (int i = 0; i < count; i++)
        inputs[i] = open_playback(fwr_decoder_params(.url = path));

    const fwr_stage *stage = fwr_graph_stage(inputs[0]->pipeline, 0);
    const int alone = FWR_MIN(engines, 2);
    assert_int_equal(fwr_nvdec_pool_counts(device).opened, count);
    assert_int_equal(stage->ops->most_channels(stage),
                     FWR_MIN(alone, FWR_DIV_UP(2 * engines, count)));
    for (int i = 1; i < count; i++)
        fwr_pipeline_destroy(inputs[i]->pipeline);
    assert_int_equal(stage->ops->most_channels(stage), alone);
    fwr_pipeline_destroy(inputs[0]->pipeline);
}

static void neither_the_first_frames_nor_the_end_wait_for_further_decoders(void **state) {
    const checksums expected = reference_checksums(large(), "yuv420p");
    (void)state;

    need_mock();
    playback *p = open_playback(fwr_decoder_params(.url = large(), .max_decoders = 3));
    mock->hold_opening = true;
    start_playback(p);
    await_held_call();
    for (int i = 0; i < 15; i++)
        assert_true(pull_frame(p));
    fwr_pipeline_destroy(p->pipeline);

    assert_int_equal(p->instances, 3);
    assert_same_checksums(&p->checksums, &expected, 0, 15);
    assert_int_equal(mock->held, 1);
}

static void decoder_that_is_given_back_serves_one_who_waits(void **state) {
    const checksums expected = reference_checksums(large(), "yuv420p");
    (void)state;

    need_mock();
    playback *other = open_playback(fwr_decoder_params(.url = large()));
    playback *p = open_playback(fwr_decoder_params(.url = large(), .max_decoders = 2));
    mock->hold_opening = true;
    start_playback(p);
    await_held_call();
    fwr_pipeline_destroy(other->pipeline);
    while (pull_frame(p))
        continue;
    close_playback(p);
    assert_same_checksums(&p->checksums, &expected, 0, CLIP_FRAMES);
    assert_int_equal(fwr_nvdec_pool_counts(device).opened, 2);
}

static void decoder_that_cannot_be_reconfigured_is_closed_in_the_background(void **state) {
    (void)state;

    need_mock();
    assert_like_software(large());
    mock->refuse_reconfiguring = mock->hold_closing = true;
    assert_like_software(small());
    assert_int_equal(fwr_nvdec_pool_counts(device).opened, 2);
    await_held_call();
}

static void idle_decoders_make_room_when_memory_is_short(void **state) {
    (void)state;

    need_mock();
    mock->most_decoders = 1;
    assert_like_software(small());
    assert_like_software(large());
    assert_int_equal(fwr_nvdec_pool_counts(device).closed, 1);

    playback *first = open_playback(fwr_decoder_params(.url = large()));
    assert_contains(play(fwr_decoder_params(.url = large()))->notices, "in software");
    fwr_pipeline_destroy(first->pipeline);
}

#define POOL_TEST(name) cmocka_unit_test_setup_teardown(name, open_device, close_device)

int main(void) {
    const struct CMUnitTest tests[] = {
        POOL_TEST(one_decoder_serves_other_files_and_sizes_exactly),
        POOL_TEST(new_decoder_has_room_for_the_sizes_before_it),
        POOL_TEST(hevc_is_exact_in_every_format_and_keeps_its_hdr_metadata),
        POOL_TEST(stream_may_change_to_another_size_and_to_what_nvdec_refuses),
        POOL_TEST(h264_that_is_cropped_on_the_left_or_at_the_top_is_exact),
        POOL_TEST(hevc_that_is_cropped_on_the_left_or_at_the_top_is_exact),
        POOL_TEST(crop_may_move_to_the_left_while_the_size_stays),
        POOL_TEST(picture_beyond_the_parsers_limits_is_decoded),
        POOL_TEST(sequence_that_the_parser_ignores_is_decoded),
        POOL_TEST(seeking_among_open_gops_opens_no_decoder),
        POOL_TEST(many_inputs_share_the_engines),
        POOL_TEST(neither_the_first_frames_nor_the_end_wait_for_further_decoders),
        POOL_TEST(decoder_that_is_given_back_serves_one_who_waits),
        POOL_TEST(decoder_that_cannot_be_reconfigured_is_closed_in_the_background),
        POOL_TEST(idle_decoders_make_room_when_memory_is_short),
    };

    test_device();
    mock = load_mock_nvdec();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
