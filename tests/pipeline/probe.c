/* The frames and the stage that the pipeline's tests are made of. */
#include "probe.h"

#include "api/graph.h"
#include "base/error.h"
#include "base/os/clock.h"
#include "frame/copy.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint8_t pixel_of(uint64_t number, int x, int y) {
    return (uint8_t)((number >> (x % 8 * 8)) + (uint64_t)(x * 3 + y * 7));
}

void draw_numbered(fwr_image *image, uint64_t number) {
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++)
            ((uint8_t *)image->data[0])[y * image->stride[0] + x] = pixel_of(number, x, y);
    }
    image->tag = number;
}

bool is_numbered(const fwr_image *image, uint64_t number) {
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++) {
            if (((const uint8_t *)image->data[0])[y * image->stride[0] + x] !=
                pixel_of(number, x, y))
                return false;
        }
    }
    return image->tag == number;
}

fwr_status push_numbered(fwr_port *input, uint64_t number, const fwr_job_params *params,
                         fwr_timeout timeout, fwr_job_id *job) {
    uint8_t pixels[WIDTH * HEIGHT];
    fwr_image image = {.data = {pixels}, .stride = {WIDTH}};

    draw_numbered(&image, number);
    return fwr_push_job(input, &image, params, timeout, job);
}

fwr_job_id must_push(fwr_port *input, uint64_t number, const fwr_job_params *params) {
    fwr_job_id job = 0;

    assert_ok(push_numbered(input, number, params, TIMEOUT, &job));
    return job;
}

uint64_t must_pull(fwr_port *output) {
    fwr_frame *frame;

    assert_ok(fwr_pull(output, TIMEOUT, &frame));
    const uint64_t tag = fwr_frame_image(frame)->tag;
    assert_true(is_numbered(fwr_frame_image(frame), tag));
    fwr_release(frame);
    return tag;
}

void assert_counts(fwr_pipeline *p, const fwr_port *sink, int delivered, int cancelled, int dropped,
                   int failed) {
    fwr_counts counts = {.struct_size = sizeof counts};

    assert_ok(fwr_pipeline_counts(p, sink, &counts));
    assert_int_equal(counts.delivered, delivered);
    assert_int_equal(counts.cancelled, cancelled);
    assert_int_equal(counts.dropped, dropped);
    assert_int_equal(counts.failed, failed);
    assert_int_equal(counts.admitted, delivered + cancelled + dropped + failed);
}

static int running_steps(fwr_pipeline *p) {
    char *text = fwr_pipeline_explain(p);
    int count = 0;

    for (const char *at = text; (at = strstr(at, "runs job")); at++)
        count++;
    fwr_free(text);
    return count;
}

void await_idle(fwr_pipeline *p, int held) {
    const int64_t deadline = fwr_deadline(TIMEOUT);

    while (running_steps(p) > held) {
        assert_true(fwr_now() < deadline);
        fwr_sleep(FWR_MS(1));
    }
}

uint64_t fill(fwr_pipeline *p, fwr_port *input, uint64_t number, int held) {
    for (;; number++) {
        await_idle(p, held);

        const fwr_status status = push_numbered(input, number, NULL, FWR_NO_WAIT, NULL);
        if (status == FWR_TIMEOUT)
            return number;
        assert_ok(status);
        assert_true(number < PROBE_CAPACITY);
    }
}

typedef struct probe_stage {
    fwr_stage stage;
    probe *probe;
} probe_stage;

static fwr_status probe_run(fwr_stage *stage, const fwr_step *step) {
    probe *pr = ((probe_stage *)stage)->probe;
    const uint64_t tag = step->inputs[0]->image.tag;

    fwr_lock(&pr->lock);
    pr->seen[pr->entered++ % PROBE_CAPACITY] = tag;
    fwr_cond_broadcast(&pr->changed);
    while (pr->held && pr->passes == 0)
        fwr_cond_wait(&pr->changed, &pr->lock, FWR_NEVER);
    pr->passes -= pr->held;
    fwr_unlock(&pr->lock);

    for (int i = 0; i < step->input_count; i++) {
        if (!is_numbered(&step->inputs[i]->image, tag))
            return fwr_fail(FWR_ERR_CALLBACK, "input %d is not frame %d", i, (int)tag);
    }
    if (step->output)
        fwr_image_copy(stage->device->thread_pool, &stage->video.format, &step->output->image,
                       &step->inputs[0]->image);
    return pr->on_frame ? pr->on_frame(pr, tag) : FWR_OK;
}

static fwr_status probe_finish(fwr_stage *stage, bool complete) {
    probe *pr = ((probe_stage *)stage)->probe;

    while (pr->stuck_at_finish && !pr->interrupted)
        fwr_sleep(FWR_MS(1));
    pr->finished = true;
    pr->complete = complete;
    return FWR_OK;
}

static void probe_interrupt(fwr_stage *stage) {
    ((probe_stage *)stage)->probe->interrupted = true;
}

static void probe_destroy(fwr_stage *stage) {
    free(stage);
}

static const fwr_stage_ops probe_ops = {.run = probe_run,
                                        .finish = probe_finish,
                                        .interrupt = probe_interrupt,
                                        .destroy = probe_destroy};

fwr_port *through_device(fwr_pipeline *p, fwr_port *port) {
    assert_ok(fwr_graph_adapt(p, &port, NULL, FWR_MEMORY_DEVICE));
    return port;
}

fwr_port *add_probe(fwr_pipeline *p, fwr_port *const *inputs, int count, probe *pr) {
    probe_stage *stage = calloc(1, sizeof *stage);
    fwr_port *adapted[FWR_MAX_INPUTS], *port;

    assert_non_null(stage);
    *stage = (probe_stage){.stage = {.ops = &probe_ops,
                                     .kind = FWR_STAGE_HOST,
                                     .name = "probe",
                                     .sink = pr->sink,
                                     .pure = pr->pure,
                                     .video = *fwr_port_video(inputs[0])},
                           .probe = pr};
    fwr_mutex_init(&pr->lock);
    fwr_cond_init(&pr->changed);

    for (int i = 0; i < count; i++) {
        adapted[i] = through_device(p, inputs[i]);
        assert_ok(fwr_graph_adapt(p, &adapted[i], NULL, FWR_MEMORY_HOST));
    }
    assert_ok(fwr_graph_add(p, &stage->stage, adapted, count, &port));
    return port;
}

void probe_await(probe *pr, int count) {
    const int64_t deadline = fwr_deadline(TIMEOUT);

    fwr_lock(&pr->lock);
    while (pr->entered < count && fwr_cond_wait(&pr->changed, &pr->lock, deadline))
        continue;
    fwr_unlock(&pr->lock);
    assert_true(probe_entered(pr) >= count);
}

void probe_await_finish(probe *pr) {
    for (const int64_t deadline = fwr_deadline(TIMEOUT); !pr->finished; fwr_sleep(FWR_MS(1)))
        assert_true(fwr_now() < deadline);
}

void probe_pass(probe *pr, int count) {
    fwr_lock(&pr->lock);
    pr->passes += count;
    fwr_cond_broadcast(&pr->changed);
    fwr_unlock(&pr->lock);
}

void probe_open(probe *pr) {
    probe_pass(pr, INT32_MAX / 2);
}

int probe_entered(probe *pr) {
    fwr_lock(&pr->lock);
    const int entered = pr->entered;
    fwr_unlock(&pr->lock);
    return entered;
}
