/* NVDEC on camera recordings: the same bits as software, however many engines share the file. */
#include "playback.h"

#include "base/arith.h"
#include "media/decode/nvdec/pool.h"
#include "support/driver.h"

#include <math.h>

static void assert_like_software(const char *sample, const char *detail) {
    const char *once = test_shared(test_text("samples/forest/%s", sample));
    const char *looped = clip(sample, test_text("-stream_loop 3 -i '%s' -an -c copy", once));
    const playback *software = play(fwr_decoder_params(.url = once, .software = true));
    const playback *serial = play(fwr_decoder_params(.url = once, .max_decoders = 1));
    playback *parallel = open_playback(fwr_decoder_params(.url = looped, .max_decoders = 3));

    assert_contains(software->detail, "software");
    assert_string_equal(software->notices, "");
    assert_string_equal(serial->detail, detail);
    assert_int_equal(serial->info.memory, FWR_MEMORY_DEVICE);
    assert_same_checksums(&serial->checksums, &software->checksums, 0, 30);

    start_playback(parallel);
    test_driver_seal();
    while (pull_frame(parallel))
        continue;
    test_driver_unseal();
    close_playback(parallel);

    print_message("%s: %d instances, %d packets, %d flushes\n", sample, parallel->instances,
                  (int)parallel->packets, (int)parallel->flushes);
    assert_int_equal(parallel->instances, 3);
    assert_int_equal(parallel->checksums.count, 120);
    assert_int_equal(parallel->mapped, 120);
    for (int i = 0; i < 120; i++)
        assert_int_equal(parallel->checksums.of[i], software->checksums.of[i % 30]);
}

static void hevc_is_the_same_as_in_software(void **state) {
    (void)state;
    assert_like_software("dual.mp4", "hevc (nvdec)");
}

static void h264_is_the_same_as_in_software(void **state) {
    (void)state;
    assert_like_software("front.mp4", "h264 (nvdec)");
}

static void open_gops_are_the_same_in_parallel(void **state) {
    const char *path = clip("open.mp4", PICTURE X264_WITH(":open-gop=1"));
    const playback *p = play(fwr_decoder_params(.url = path, .max_decoders = 3));
    const checksums expected = reference_checksums(path, "yuv420p");
    (void)state;

    assert_int_equal(p->instances, 3);
    assert_same_checksums(&p->checksums, &expected, 0, CLIP_FRAMES);
}

static void stream_of_one_gop_has_one_decoder(void **state) {
    const char *path = clip("refresh.mp4", PICTURE X264_WITH(":intra-refresh=1:bframes=0:ref=1"));
    (void)state;

    assert_int_equal(play(fwr_decoder_params(.url = path, .max_decoders = 3))->instances, 1);
}

static void short_file_has_one_decoder(void **state) {
    (void)state;
    assert_int_equal(play(fwr_decoder_params(.url = clip("closed.mp4", PICTURE X264)))->instances,
                     1);
}

static void picture_too_wide_for_nvdec_is_decoded_in_software(void **state) {
    const char *path = clip("wide.mp4", "-f lavfi -i testsrc2=s=8448x64:r=30:d=0.2 " X264);
    const playback *p = play(fwr_decoder_params(.url = path));
    const checksums expected = reference_checksums(path, "yuv420p");
    (void)state;

    assert_same_checksums(&p->checksums, &expected, 0, 6);
    assert_int_equal(p->info.memory, FWR_MEMORY_HOST);
    assert_contains(p->notices, "in software, not on NVDEC");
    assert_contains(p->notices, "8448");
}

static void random_cancels_return_every_surface(void **state) {
    const char *path = clip("closed.mp4", PICTURE X264);
    const checksums expected = reference_checksums(path, "yuv420p");
    const int opened = fwr_nvdec_pool_counts(test_device()).opened;
    playback *p =
        open_playback(fwr_decoder_params(.url = path, .max_decoders = 2, .on_demand = true));
    uint64_t seed = 1;
    int cancels = 0;
    (void)state;

    start_playback(p);
    while (cancels < 10000) {
        fwr_job_id jobs[48];
        int left = FWR_COUNT(jobs);

        for (int i = 0; i < FWR_COUNT(jobs); i++)
            assert_ok(fwr_request(p->pipeline, test_random(&seed) % CLIP_FRAMES, NULL, TIMEOUT,
                                  &jobs[i]));
        for (int i = 0; i < FWR_COUNT(jobs); i++) {
            if (test_random(&seed) % 8 && fwr_job_cancel(p->pipeline, jobs[i]) == FWR_OK)
                left--;
        }
        cancels += FWR_COUNT(jobs) - left;
        for (p->checksums.count = 0; p->checksums.count < left;) {
            const int i = p->checksums.count;

            assert_true(pull_frame(p));
            assert_int_equal(p->checksums.of[i], expected.of[lround(p->seconds[i] * 30)]);
        }
    }
    close_playback(p);
    assert_true(p->mapped > 1000);
    assert_in_range(fwr_nvdec_pool_counts(test_device()).opened - opened, 0, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hevc_is_the_same_as_in_software),
        cmocka_unit_test(h264_is_the_same_as_in_software),
        cmocka_unit_test(open_gops_are_the_same_in_parallel),
        cmocka_unit_test(stream_of_one_gop_has_one_decoder),
        cmocka_unit_test(short_file_has_one_decoder),
        cmocka_unit_test(picture_too_wide_for_nvdec_is_decoded_in_software),
        cmocka_unit_test(random_cancels_return_every_surface),
    };

    test_driver_watch();
    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
