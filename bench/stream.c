/* Feeds and empties a pipeline through the public API. */
#include "stream.h"

#include "utilization.h"

#include <stdlib.h>

/* A frame's tag is its variant, with this bit set in the last of a run. */
#define LAST_FRAME 0x100u

static fwr_memory memory_of(const stream *s) {
    return s->plan.memory == STREAM_DEVICE ? FWR_MEMORY_DEVICE : FWR_MEMORY_HOST;
}

stream *stream_start(fwr_device *device, const stream_plan *plan) {
    const workload *w = plan->work;
    stream *s = bench_alloc(sizeof *s);

    s->plan = *plan;
    s->pipeline = fwr_pipeline_create(device, plan->params);
    for (int i = 0; i < w->input_count; i++) {
        const picture *input = &w->inputs[i];

        s->inputs[i] = fwr_add_input(
            s->pipeline,
            fwr_input_params(.width = input->width, .height = input->height,
                             .format = input->format, .memory = memory_of(s), .max_held = 1));
    }
    s->built = w->build(w, s->pipeline, s->inputs);
    s->output = fwr_add_output(s->pipeline, s->built,
                               fwr_output_params(.memory = memory_of(s), .max_held = 1));
    bench_start(s->pipeline);

    s->staged = picture_like(&w->inputs[0]);
    s->last = picture_like(&w->result);
    for (int i = 0; plan->memory == STREAM_PAGEABLE && i < STREAM_PAGEABLE_FRAMES; i++) {
        s->pageable_inputs[i] = picture_like(&w->inputs[0]);
        s->pageable_outputs[i] = picture_like(&w->result);
        picture_write_variant(&w->inputs[0], i, s->pageable_inputs[i].pixels);
    }
    return s;
}

void stream_close(stream *s) {
    fwr_pipeline_destroy(s->pipeline);
    for (int i = 0; i < STREAM_PAGEABLE_FRAMES; i++) {
        picture_free(&s->pageable_inputs[i]);
        picture_free(&s->pageable_outputs[i]);
    }
    picture_free(&s->staged);
    picture_free(&s->last);
    fwr_free(s->stats[0]);
    fwr_free(s->stats[1]);
    free(s);
}

/* A slot keeps its picture, so a frame's variant follows from its slot. Several inputs do not keep
 * their slots in step, and therefore all have the first variant. */
static void submit(stream *s, int input, fwr_frame *frame, bool last, const fwr_job_params *job) {
    const int slot = fwr_frame_slot(frame);
    const int variant = s->plan.work->input_count == 1 ? slot % PICTURE_VARIANTS : 0;
    fwr_image *image = fwr_frame_image(frame);

    if (slot >= STREAM_MAX_SLOTS)
        bench_fail("an input's pool has more than %d frames", STREAM_MAX_SLOTS);
    if (!s->filled[input][slot]) {
        picture_write_variant(&s->plan.work->inputs[input], variant, s->staged.pixels);
        picture_store(&s->staged, image, memory_of(s));
        s->filled[input][slot] = true;
    }

    if (s->plan.work->aim)
        s->plan.work->aim(s->plan.work, frame, s->built, variant);
    image->tag = (unsigned)variant | (last ? LAST_FRAME : 0);
    image->stream = FWR_NO_STREAM;
    BENCH_OK(fwr_submit_job(frame, job, NULL));
}

/* Sends one frame to each input. False if the first has no free frame within `timeout`. */
static bool try_send(stream *s, bool last, const fwr_job_params *job, fwr_timeout timeout) {
    for (int i = 0; i < s->plan.work->input_count; i++) {
        fwr_frame *frame;
        const fwr_status borrowing = fwr_borrow_for(s->inputs[i], job ? job->priority : 0,
                                                    i == 0 ? timeout : BENCH_TIMEOUT, &frame);

        if (i == 0 && borrowing == FWR_TIMEOUT)
            return false;
        BENCH_OK(borrowing);
        submit(s, i, frame, last, job);
    }
    s->sent++;
    return true;
}

static void send_frame(stream *s, bool last, const fwr_job_params *job) {
    if (s->plan.memory == STREAM_PAGEABLE) {
        const unsigned variant = (unsigned)(s->sent++ % STREAM_PAGEABLE_FRAMES);
        const fwr_image image = {.data = {s->pageable_inputs[variant].pixels},
                                 .tag = variant | (last ? LAST_FRAME : 0)};

        BENCH_OK(fwr_push(s->inputs[0], &image, BENCH_TIMEOUT));
    } else if (!try_send(s, last, job, BENCH_TIMEOUT)) {
        bench_fail("the pipeline takes no frame: %s", fwr_last_error());
    }
}

static void keep_stats(const stream *s, char **stats) {
    fwr_free(*stats);
    *stats = fwr_pipeline_stats(s->pipeline);
}

/* Returns the time of its arrival if it was the last frame, and otherwise zero. */
static double receive_frame(stream *s, bool keep) {
    /* One fewer than the variants, so that a buffer's stale picture is a wrong one. */
    const picture *own = &s->pageable_outputs[s->received % (STREAM_PAGEABLE_FRAMES - 1)];
    fwr_image *image = &(fwr_image){.data = {own->pixels}};
    fwr_frame *frame = NULL;
    double arrival = 0;

    if (s->plan.memory == STREAM_PAGEABLE) {
        BENCH_OK(fwr_pull_into(s->output, image, BENCH_TIMEOUT));
    } else {
        BENCH_OK(fwr_pull(s->output, BENCH_TIMEOUT, &frame));
        image = fwr_frame_image(frame);
        image->stream = FWR_NO_STREAM;
    }

    const int64_t due = s->received++;
    bench_expect(image->pts == due, "frame %lld came in place of frame %lld", (long long)image->pts,
                 (long long)due);
    if (image->tag & LAST_FRAME) {
        arrival = bench_now();
        s->last_variant = (int)(image->tag & ~LAST_FRAME);
        if (keep)
            keep_stats(s, &s->stats[1]);
        if (keep && frame)
            picture_load(&s->last, image, memory_of(s));
        else if (keep)
            picture_write_variant(own, 0, s->last.pixels);
    }
    fwr_release(frame);
    return arrival;
}

void stream_check(const stream *s) {
    s->plan.work->expect(s->plan.work, s->last_variant, s->last.pixels, "frameweir");
}

static void *feed(void *argument) {
    stream *s = argument;

    for (bool last = false; !last;) {
        last = bench_now() >= s->until;
        send_frame(s, last, NULL);
    }
    return NULL;
}

double stream_run(stream *s) {
    double ended = 0;

    if (s->plan.window == 0) {
        const pthread_t feeder = bench_thread(feed, s);

        while (ended == 0)
            ended = receive_frame(s, true);
        pthread_join(feeder, NULL);
        return ended;
    }

    bool last = false;
    while (ended == 0) {
        while (!last && s->sent - s->received < s->plan.window) {
            last = bench_now() >= s->until;
            send_frame(s, last, NULL);
        }
        ended = receive_frame(s, true);
    }
    return ended;
}

double stream_rate(stream *s, double seconds) {
    const int64_t before = s->received;

    keep_stats(s, &s->stats[0]);

    const double began = bench_now();
    s->until = began + seconds;
    const double ended = stream_run(s);

    stream_check(s);
    return (double)(s->received - before) / (ended - began);
}

void stream_note(const stream *s) {
    utilization_note(s->stats[0], s->stats[1]);
}

double stream_latency(stream *s, const fwr_job_params *job, bool keep) {
    const double began = bench_now();

    send_frame(s, true, job);
    return receive_frame(s, keep) - began;
}

stream *stream_open(fwr_device *device, const stream_plan *plan) {
    stream *s = stream_start(device, plan);

    /* While nothing is pulled the pipeline backs up, until every slot has been borrowed. */
    while (plan->memory != STREAM_PAGEABLE && try_send(s, false, NULL, FWR_MS(20)))
        continue;
    while (s->received < s->sent)
        receive_frame(s, false);

    for (int i = 0; plan->memory == STREAM_PAGEABLE && i < STREAM_PAGEABLE_FRAMES; i++)
        stream_latency(s, NULL, false);
    stream_latency(s, NULL, true);
    stream_check(s);
    return s;
}
