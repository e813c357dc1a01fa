/* Decoders that meet in a stage are paired by time with no `follow`, and a still lasts. */
#include "numbered_clips.h"

#include <math.h>
#include <string.h>

#define TIMEOUT FWR_SECONDS(60)

static const numbered_clip steady = {"steady.mp4", 60, {30, 1}, .gap = 0};
static const numbered_clip brief = {"brief.mp4", 30, {30, 1}, .gap = 0};
static const numbered_clip sparse = {"sparse.mkv", 20, {10, 1}, .gap = 0};
static const numbered_clip still = {"still.png", 1, {30, 1}, .arguments = "-update 1"};

typedef struct meeting {
    fwr_pipeline *pipeline;
    const char *logged;
    int count;
    int numbers[2][MAX_CLIP_FRAMES];
    int64_t timestamps[2][MAX_CLIP_FRAMES];
    double time_bases[2];
} meeting;

static int note_frames(void *user, const fwr_host_step *step) {
    meeting *m = user;

    if (m->count == MAX_CLIP_FRAMES)
        return 1;
    for (int i = 0; i < 2; i++) {
        m->numbers[i][m->count] = frame_number_of(*(const uint8_t *)step->inputs[i].data[0]);
        m->timestamps[i][m->count] = step->inputs[i].pts;
    }
    m->count++;
    return 0;
}

static void begin(meeting *m) {
    *m = (meeting){.logged = ""};
    m->pipeline = fwr_pipeline_create(test_device(),
                                      fwr_pipeline_params(.log = {test_append_line, &m->logged}));
}

static fwr_port *decode(const meeting *m, const numbered_clip *clip, double start) {
    return fwr_add_decoder(m->pipeline, fwr_decoder_params(.url = numbered_clip_make(clip),
                                                           .start = start, .software = true));
}

static fwr_port *meet(meeting *m, fwr_port *first, fwr_port *second) {
    return fwr_add_host_stage(m->pipeline, first,
                              fwr_host_stage_params(.run = note_frames, .user = m,
                                                    .more_inputs = &second, .more_input_count = 1,
                                                    .format = FWR_I420, .sink = true));
}

static void play(meeting *m, fwr_port *first, fwr_port *second) {
    assert_non_null(meet(m, first, second));
    for (int i = 0; i < 2; i++) {
        fwr_port_info *info = fwr_port_info(.width = 0);

        assert_ok(fwr_port_describe(i ? second : first, info));
        m->time_bases[i] = (double)info->time_base.num / info->time_base.den;
    }
    assert_ok(fwr_pipeline_start(m->pipeline));
    assert_ok(fwr_pipeline_wait(m->pipeline, TIMEOUT));
    fwr_pipeline_destroy(m->pipeline);

    for (int i = 0; i < 2 * m->count; i++) {
        const int input = i % 2, frame = i / 2;

        assert_true(fabs((double)m->timestamps[input][frame] * m->time_bases[input] -
                         frame / 30.0) < 0.001);
    }
}

static void different_rates_are_paired_by_time_through_a_filter(void **state) {
    meeting m;

    (void)state;
    begin(&m);
    fwr_port *first = decode(&m, &steady, 0);
    play(&m, first,
         fwr_add_crop(m.pipeline, decode(&m, &sparse, 0),
                      fwr_crop_params(.width = 32, .height = 32)));
    assert_int_equal(m.count, 60);
    for (int i = 0; i < 58; i++) {
        assert_int_equal(m.numbers[0][i], i);
        assert_int_equal(m.numbers[1][i], (i + 1) / 3);
    }
}

static void still_lasts_as_either_input(void **state) {
    (void)state;
    for (int video = 0; video < 2; video++) {
        meeting m;

        begin(&m);
        fwr_port *first = decode(&m, video ? &still : &steady, 0);
        play(&m, first, decode(&m, video ? &steady : &still, 0));
        assert_int_equal(m.count, 60);
        assert_int_equal(m.numbers[video][59], 59);
        assert_null(strstr(m.logged, "shortest"));
    }
}

static void two_stills_give_one_frame(void **state) {
    (void)state;
    for (int follows = 0; follows < 2; follows++) {
        meeting m;

        begin(&m);
        fwr_port *first = decode(&m, &still, 0);
        play(&m, first,
             fwr_add_decoder(m.pipeline, fwr_decoder_params(.url = numbered_clip_make(&still),
                                                            .follow = follows ? first : NULL)));
        assert_int_equal(m.count, 1);
    }
}

static void still_lasts_beside_pushed_frames(void **state) {
    uint8_t pixels[16 * 16 * 3 / 2] = {0};
    meeting m;

    (void)state;
    begin(&m);
    fwr_port *input =
        fwr_add_input(m.pipeline, fwr_input_params(.width = 16, .height = 16, .format = FWR_I420));
    meet(&m, input, decode(&m, &still, 0));
    assert_ok(fwr_pipeline_start(m.pipeline));
    for (int i = 0; i < 20; i++)
        assert_ok(fwr_push(input, &(fwr_image){.data = {pixels}}, TIMEOUT));
    assert_ok(fwr_pipeline_finish(m.pipeline, TIMEOUT));
    fwr_pipeline_destroy(m.pipeline);
    assert_int_equal(m.count, 20);
}

static void shorter_input_is_named(void **state) {
    meeting m;

    (void)state;
    begin(&m);
    fwr_port *first = decode(&m, &steady, 0);
    play(&m, first, decode(&m, &brief, 0));
    assert_int_equal(m.count, 30);
    assert_contains(m.logged, "brief.mp4, the shortest input");
}

static void separate_ranges_begin_together(void **state) {
    meeting m;

    (void)state;
    begin(&m);
    fwr_port *first = decode(&m, &steady, 0.51);
    play(&m, first, decode(&m, &steady, 1));
    assert_int_equal(m.count, 30);
    for (int i = 0; i < m.count; i++) {
        assert_int_equal(m.numbers[0][i], 16 + i);
        assert_int_equal(m.numbers[1][i], 30 + i);
    }
}

static void encoder_that_has_taken_another_rate_is_refused(void **state) {
    meeting m;

    (void)state;
    begin(&m);
    fwr_port *first = decode(&m, &steady, 0), *second = decode(&m, &sparse, 0);
    fwr_add_encoder(m.pipeline, second, fwr_encoder_params(.url = test_scratch("own.y4m")));
    assert_null(meet(&m, first, second));
    assert_contains(fwr_pipeline_error(m.pipeline), ".follow");
    fwr_pipeline_destroy(m.pipeline);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(different_rates_are_paired_by_time_through_a_filter),
        cmocka_unit_test(still_lasts_as_either_input),
        cmocka_unit_test(two_stills_give_one_frame),
        cmocka_unit_test(still_lasts_beside_pushed_frames),
        cmocka_unit_test(shorter_input_is_named),
        cmocka_unit_test(separate_ranges_begin_together),
        cmocka_unit_test(encoder_that_has_taken_another_rate_is_refused),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
