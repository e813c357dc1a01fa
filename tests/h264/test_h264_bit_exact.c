/* Decoders make of the stream exactly what the encoder reconstructed, and both devices write the
 * same bytes. FWR_TEST_SEED picks other random cases. */
#include "stream.h"

#include "base/arith.h"
#include "codec/h264/job.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static fwr_device *cpu;

static double psnr_of(const clip *source, const stream *s) {
    return test_psnr(source->pixels, s->reconstruction.pixels,
                     clip_frame_bytes(source) * (size_t)source->frames);
}

/* Checks the stream, and returns it. */
static stream encode_exactly(const char *name, const clip *source, fwr_h264_params params,
                             int gops) {
    const stream s = stream_encode(test_device(), source, params, gops);
    const int mismatch = stream_first_mismatch(&s);

    if (mismatch >= 0)
        fail_msg("%s, %dx%d, QP %d, %d B frames: FFmpeg's frame %d differs", name, source->width,
                 source->height, params.qp, params.b_frames, mismatch);
    for (int i = 0; i < source->frames; i++) {
        assert_true(s.pictures[i].dts <= s.pictures[i].pts);
        assert_true(i == 0 || s.pictures[i].dts > s.pictures[i - 1].dts);
    }
    if (test_on_cuda()) {
        stream reference = stream_encode(cpu, source, params, 1);

        if (!fwr_bytes_equal(&s.bytes, &reference.bytes))
            fail_msg("%s: the two devices give different streams", name);
        stream_free(&reference);
    }
    return s;
}

static int between(uint64_t *seed, int low, int high) {
    return low + (int)(test_random(seed) % (uint32_t)(high - low + 1));
}

/* Every QP meets three kinds of scene. */
static void random_clips_decode_to_the_reconstruction(void **state) {
    const char *given = getenv("FWR_TEST_SEED");
    uint64_t seed = given ? strtoull(given, NULL, 10) : 1;
    (void)state;

    for (int i = 0; i < 3 * FWR_H264_MAX_QP; i++) {
        static const int b_frames[] = {0, 1, 2, 3, 3, 3, 5, FWR_H264_MAX_B_FRAMES};
        const int limit = i % 7 ? 40 : 9;
        const int width = 2 * between(&seed, 1, limit), height = 2 * between(&seed, 1, limit);
        const scene drawn = {(scene_kind)((i + i / FWR_H264_MAX_QP) % SCENE_KINDS),
                             test_random(&seed), between(&seed, -120, 120) / 9.0};
        fwr_h264_params params = {.qp = 1 + i % FWR_H264_MAX_QP,
                                  .b_frames = b_frames[between(&seed, 0, 7)]};
        const clip source = clip_of(&drawn, width, height, between(&seed, 1, 9 + params.b_frames));

        params.gop_size = between(&seed, 1, 30);
        stream s = encode_exactly(test_text("case %d", i), &source, params, between(&seed, 1, 3));

        /* An error of at most a step, at the highest QP that a frame has, and rounding. */
        assert_true(psnr_of(&source, &s) >
                    20 * log10(255 / (0.625 * exp2((params.qp + 4) / 6.0) + 0.5)));
        stream_free(&s);
        free(source.pixels);
    }
}

/* The last has more rows than 32 slices may hold. */
static void pictures_of_several_slices_decode_to_the_reconstruction(void **state) {
    static const int sizes[][3] = {{1090, 518, 5}, {8200, 66, 3}, {34, 8300, 3}};
    (void)state;

    for (int i = 0; i < FWR_COUNT(sizes); i++) {
        const clip source =
            clip_of(&(scene){SCENE_MOTION, 5, 3.3}, sizes[i][0], sizes[i][1], sizes[i][2]);
        stream s = encode_exactly("slices", &source, (fwr_h264_params){.qp = 24, .b_frames = 3}, 2);

        stream_free(&s);
        free(source.pixels);
    }
}

static void frame_num_and_picture_order_wrap_around(void **state) {
    const clip source = clip_of(&(scene){SCENE_MOTION, 6, 0.7}, 32, 32, 300);
    (void)state;

    for (int b_frames = 0; b_frames <= 3; b_frames += 3) {
        stream s = encode_exactly(
            "long", &source, (fwr_h264_params){.qp = 30, .b_frames = b_frames, .gop_size = 290}, 2);

        stream_free(&s);
    }
    free(source.pixels);
}

static void worst_case_frames_take_several_pages_and_stay_exact(void **state) {
    (void)state;
    for (scene_kind kind = SCENE_NOISE; kind <= SCENE_EXTREMES; kind++) {
        const clip source = clip_of(&(scene){kind, 7, 0}, 96, 304, 3);
        stream s = encode_exactly("noise", &source, (fwr_h264_params){.qp = 1, .b_frames = 1}, 1);

        assert_true(s.pictures[0].bits / 8 > 2 * 6 * 19 * FWR_H264_PAGE_BYTES);
        assert_true(psnr_of(&source, &s) > 50);
        stream_free(&s);
        free(source.pixels);
    }
}

static void cuts_get_idr_frames_and_motion_and_noise_do_not(void **state) {
    static const scene_kind kinds[] = {SCENE_CUTS, SCENE_MOTION, SCENE_NOISE};
    (void)state;

    for (int k = 0; k < FWR_COUNT(kinds); k++) {
        const clip source = clip_of(&(scene){kinds[k], 8, 4.1}, 256, 160, 2 * SCENE_SHOT + 2);
        stream s = encode_exactly("cuts", &source, (fwr_h264_params){.qp = 36, .b_frames = 3}, 2);

        for (int i = 0; i < source.frames; i++)
            assert_int_equal(s.pictures[i].keyframe,
                             kinds[k] == SCENE_CUTS ? s.pictures[i].pts % SCENE_SHOT == 0 : i == 0);
        stream_free(&s);
        free(source.pixels);
    }
}

/* A ninth of the picture is new. */
static void a_pan_of_a_hundred_pixels_is_found(void **state) {
    const clip source = clip_of(&(scene){SCENE_MOTION, 9, 100}, 1280, 720, 2);
    stream s = encode_exactly("pan", &source, (fwr_h264_params){.qp = 26}, 1);
    (void)state;

    assert_false(s.pictures[1].keyframe);
    assert_true(s.pictures[1].bits < s.pictures[0].bits / 2);
    stream_free(&s);
    free(source.pixels);
}

static void fast_motion_gets_no_b_frames(void **state) {
    (void)state;
    for (int speed = 4; speed <= 24; speed += 20) {
        const clip source = clip_of(&(scene){SCENE_MOTION, 11, speed}, 320, 192, 5);
        stream s = encode_exactly("speed", &source, (fwr_h264_params){.qp = 36, .b_frames = 3}, 1);

        assert_int_equal(s.pictures[1].pts, speed == 4 ? 4 : 1);
        stream_free(&s);
        free(source.pixels);
    }
}

static void nvdec_agrees_too(void **state) {
    (void)state;
    if (!test_on_cuda())
        test_skip("it needs NVDEC");
    test_need_program("ffmpeg");

    for (scene_kind kind = 0; kind < SCENE_KINDS; kind++) {
        const clip source = clip_of(&(scene){kind, 10, 5.3}, 646, 362, 14);
        const fwr_h264_params params = {.qp = kind == SCENE_EXTREMES ? 51
                                              : kind == SCENE_NOISE  ? 1
                                                                     : 16 + 5 * (int)kind,
                                        .b_frames = 3};
        stream s = stream_encode(test_device(), &source, params, 3);

        test_must_run("ffmpeg -v error -hwaccel cuda -hwaccel_output_format cuda -i '%s' -vf "
                      "hwdownload,format=nv12 -f rawvideo - | cmp - '%s'",
                      test_write("stream.h264", s.bytes.data, s.bytes.size),
                      test_write("expected.yuv", s.reconstruction.pixels,
                                 clip_frame_bytes(&source) * (size_t)source.frames));
        stream_free(&s);
        free(source.pixels);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_clips_decode_to_the_reconstruction),
        cmocka_unit_test(pictures_of_several_slices_decode_to_the_reconstruction),
        cmocka_unit_test(frame_num_and_picture_order_wrap_around),
        cmocka_unit_test(worst_case_frames_take_several_pages_and_stay_exact),
        cmocka_unit_test(cuts_get_idr_frames_and_motion_and_noise_do_not),
        cmocka_unit_test(a_pan_of_a_hundred_pixels_is_found),
        cmocka_unit_test(fast_motion_gets_no_b_frames),
        cmocka_unit_test(nvdec_agrees_too),
    };

    test_device();
    assert_ok(fwr_device_create(fwr_device_params(.kind = FWR_DEVICE_CPU), &cpu));

    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    fwr_device_destroy(cpu);
    return failed;
}
