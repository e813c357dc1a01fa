/* An urgent job that waits, through a timeline, for the last of a long queue of 8K jobs. */
#include "benchmarks.h"
#include "gpu.h"
#include "stream.h"

#include <math.h>

enum {
    QUEUED = 64,
    /* The queue's frames share these, so that gigabytes need not be pinned. */
    PICTURES = 4,
    URGENT = 1,

    TRIALS = 100,
    /* Each takes as long as the whole queue. The longest of a few understates the p99, which is to
     * the baseline's advantage. */
    TRIALS_WITHOUT = 5,

    /* A frame's tag is its variant, with this bit set if its picture is to be checked. */
    CHECKED = 0x100,
};

/* Seconds. The urgent job meets the first job of the queue in every phase. */
#define MAX_PAUSE 0.0015

typedef struct queue {
    workload work;
    fwr_pipeline *pipeline;
    fwr_port *input, *output;
    picture fetched;
    atomic_int checks;

    fwr_point done; /* signalled by the newest queue's last job */
    stream *urgent;
} queue;

static void open_queue(queue *q, fwr_device *device) {
    const picture *lenses = &q->work.inputs[0];
    fwr_image buffers[QUEUED + 1] = {0};

    for (int i = 0; i < PICTURES; i++) {
        buffers[i].data[0] = bench_alloc(lenses->size);
        picture_write_variant(lenses, i, buffers[i].data[0]);
    }
    for (int i = PICTURES; i < BENCH_COUNT(buffers); i++)
        buffers[i] = buffers[i % PICTURES];

    q->pipeline = fwr_pipeline_create(device, fwr_pipeline_params(.urgent_jobs = 1));
    q->input = fwr_add_input(q->pipeline,
                             fwr_input_params(.width = lenses->width, .height = lenses->height,
                                              .format = lenses->format, .buffers = buffers,
                                              .buffer_count = BENCH_COUNT(buffers)));
    q->output = fwr_add_output(q->pipeline, q->work.build(&q->work, q->pipeline, &q->input),
                               fwr_output_params(.any_order = true));
    bench_start(q->pipeline);
    q->fetched = picture_like(&q->work.result);
}

static void *drain(void *argument) {
    queue *q = argument;
    fwr_frame *frame;

    while (fwr_pull(q->output, FWR_FOREVER, &frame) == FWR_OK) {
        const fwr_image *image = fwr_frame_image(frame);

        if (image->tag & CHECKED) {
            picture_load(&q->fetched, image, FWR_MEMORY_HOST);
            q->work.expect(&q->work, (int)(image->tag - CHECKED), q->fetched.pixels, "the queue");
            q->checks++;
        }
        fwr_release(frame);
    }
    return NULL;
}

static void fill_queue(queue *q, fwr_job_id *jobs, bool check) {
    fwr_frame *frames[QUEUED];

    for (int i = 0; i < QUEUED; i++)
        BENCH_OK(fwr_borrow(q->input, BENCH_TIMEOUT, &frames[i]));

    q->done.value++;
    for (int i = 0; i < QUEUED; i++) {
        const bool last = i == QUEUED - 1;

        fwr_frame_image(frames[i])->tag =
            (unsigned)(fwr_frame_slot(frames[i]) % PICTURES | (last && check ? CHECKED : 0));
        BENCH_OK(fwr_submit_job(
            frames[i], fwr_job_params(.signals = &q->done, .signal_count = last), &jobs[i]));
    }
}

static double trial(queue *q, bool inherit, double pause, bool check) {
    fwr_job_id jobs[QUEUED];
    const int checks = q->checks;

    fill_queue(q, jobs, check);
    bench_sleep(pause);
    const double seconds =
        stream_latency(q->urgent,
                       fwr_job_params(.priority = URGENT, .no_inheritance = !inherit,
                                      .waits = &q->done, .wait_count = 1),
                       check);
    bench_expect(fwr_timeline_value(q->done.timeline) == q->done.value,
                 "the urgent job ended before the one that it waited for");

    if (check)
        stream_check(q->urgent);

    /* What is left of the queue has no bearing on the figure. */
    for (int i = 0; i < QUEUED - 1; i++)
        fwr_job_cancel(q->pipeline, jobs[i]);
    BENCH_OK(fwr_job_wait(q->pipeline, jobs[QUEUED - 1], BENCH_TIMEOUT));

    while (check && q->checks == checks)
        bench_sleep(0.001);
    return seconds;
}

static double p99(queue *q, bool inherit, int trials) {
    double latency[TRIALS];

    for (int i = 0; i < trials; i++)
        latency[i] = 1e3 * trial(q, inherit, bench_quasirandom(i) * MAX_PAUSE, i == trials - 1);
    bench_note("%s inheritance: median %.3f ms of %d trials", inherit ? "with" : "without",
               bench_median(latency, trials), trials);
    return bench_percentile(latency, trials, 0.99);
}

static double with_inheritance(void *state) {
    return p99(state, true, TRIALS);
}

static double without_inheritance(void *state) {
    return p99(state, false, settings.whole ? TRIALS : TRIALS_WITHOUT);
}

void bench_inherit(void) {
    fwr_device *device = gpu_device();
    const workload small = workload_flip(1920, 1080);
    queue q = {.work = workload_two_lenses(FWR_I420, LENS_8K),
               .done = {fwr_timeline_create(device, fwr_timeline_params(.name = "queue")), 0}};

    if (!q.done.timeline)
        bench_fail("no timeline: %s", fwr_last_error());
    open_queue(&q, device);
    q.urgent = stream_open(
        device, &(stream_plan){.work = &small, .params = fwr_pipeline_params(.urgent_jobs = 1)});

    const pthread_t drainer = bench_thread(drain, &q);
    bench_compare(BENCH_MILLISECONDS, with_inheritance, without_inheritance, &q);
    BENCH_OK(fwr_pipeline_finish(q.pipeline, BENCH_TIMEOUT));
    pthread_join(drainer, NULL);
}
