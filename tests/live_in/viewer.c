/* Watches live decoders through the public API. */
#include "viewer.h"

#include "sync/numbered_clips.h"

#include <libavutil/avstring.h>

enum {
    RUN = 10
};

static viewer current;

static void keep_line(void *user, fwr_log_level level, const char *line) {
    viewer *v = user;

    (void)level;
    fwr_lock(&v->mutex);
    if (!strstr(v->log, line))
        av_strlcatf(v->log, sizeof v->log, "%s\n", line);
    fwr_unlock(&v->mutex);
}

viewer *viewer_make(void) {
    fwr_pipeline_destroy(current.pipeline);
    current = (viewer){.mutex = FWR_MUTEX_INIT, .time = -1};
    current.pipeline = fwr_pipeline_create(
        test_device(), fwr_pipeline_params(.trace = true, .log = {keep_line, &current}));
    return &current;
}

static int do_nothing(void *user, const fwr_host_step *step) {
    (void)user;
    (void)step;
    return 0;
}

void viewer_add(viewer *v, fwr_decoder_params *params) {
    params->follow = v->decoders[0];
    v->decoders[v->count] = fwr_add_decoder(v->pipeline, params);
    v->outputs[v->count] = fwr_add_output(v->pipeline, v->decoders[v->count], NULL);
    if (!v->outputs[v->count++])
        fail_msg("%s\n%s", fwr_pipeline_error(v->pipeline), v->log);

    /* Two must meet somewhere to be one pipeline. */
    if (v->count == 2)
        fwr_add_host_stage(v->pipeline, v->decoders[0],
                           fwr_host_stage_params(.run = do_nothing, .more_inputs = &v->decoders[1],
                                                 .more_input_count = 1, .sink = true));
}

viewer *viewer_start(fwr_decoder_params *params) {
    viewer *v = viewer_make();

    viewer_add(v, params);
    assert_ok(fwr_pipeline_start(v->pipeline));
    return v;
}

bool viewer_pull(viewer *v) {
    assert_true(v->frames < TIMEOUT_FRAMES);
    for (int i = 0; i < v->count; i++) {
        fwr_port_info *info = fwr_port_info(.width = 0);
        fwr_frame *frame;
        const fwr_status status = fwr_pull(v->outputs[i], TIMEOUT, &frame);

        if (status == FWR_END)
            return false;
        assert_ok(status);
        assert_ok(fwr_port_describe(v->outputs[i], info));

        const fwr_image *image = fwr_frame_image(frame);
        const int number = frame_number_of(*(uint8_t *)image->data[0]);
        const double time = (double)image->pts * info->time_base.num / info->time_base.den;

        assert_true(i ? time == v->time : time > v->time);
        v->time = time;
        v->step[i] = v->frames ? (number - v->number[i] + SENDER_CYCLE) % SENDER_CYCLE : 1;
        v->number[i] = number;
        fwr_release(frame);
    }
    v->frames++;
    return true;
}

void viewer_await_motion(viewer *v, int output) {
    for (int run = 0; run < RUN;) {
        assert_true(viewer_pull(v));
        run = v->step[output] == 1 ? run + 1 : 0;
    }
}

bool viewer_log_contains(viewer *v, const char *text) {
    fwr_lock(&v->mutex);
    const bool found = strstr(v->log, text);
    fwr_unlock(&v->mutex);
    return found;
}

fwr_counts viewer_end(viewer *v) {
    fwr_counts counts = *fwr_counts(.delivered = 0);

    fwr_pipeline_stop(v->pipeline);
    while (viewer_pull(v))
        continue;
    assert_ok(fwr_pipeline_wait(v->pipeline, TIMEOUT));
    assert_ok(fwr_pipeline_counts(v->pipeline, v->outputs[0], &counts));
    assert_int_equal(counts.admitted, counts.delivered + counts.dropped + counts.cancelled);
    return counts;
}

int viewer_clear(void **state) {
    fwr_pipeline_destroy(current.pipeline);
    current.pipeline = NULL;
    return sender_end_all(state);
}
