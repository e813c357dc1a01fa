/* Measures the candidates in a temporary pipeline, before the job, so that all the lenses of a
 * camera take the same frame and no candidate is stitched. */
#include "api/sampling/sharpest.h"

#include "base/arith.h"
#include "base/first_error.h"
#include "base/log.h"
#include "base/os/path.h"
#include "media/decode/stage.h"
#include "pipeline/build/builder.h"

#include <frameweir/io.h>

#include <math.h>

#define POLL_INTERVAL FWR_MS(50)

/* A candidate is within these seconds of its mark, and within this share of the way to the next. */
#define MAX_REACH 0.25
#define MAX_SHARE 0.25

enum {
    MEASURED_ROWS = 512 /* about; more would not change the order of the frames */
};

typedef struct window {
    double from, until; /* seconds; it has the frames that begin from the one to before the other */
    double sharpness, time; /* of the best so far; the first is negative until there is one */
} window;

typedef struct search {
    fwr_pipeline *job;
    const fwr_stage *decoder;
    const fwr_decoder_params *params;
    double period; /* of a frame */
    fwr_bytes windows, candidates;
} search;

/* The energy of the luma's Laplacian, which blur in any direction lowers. */
static double sharpness_of(const fwr_image *luma) {
    const ptrdiff_t stride = (ptrdiff_t)luma->stride[0];
    uint64_t sum = 0;

    for (int y = 1; y + 1 < luma->height; y += FWR_MAX(luma->height / MEASURED_ROWS, 1)) {
        const uint8_t *row = (const uint8_t *)luma->data[0] + y * stride;

        for (int x = 1; x + 1 < luma->width; x++) {
            const int laplacian =
                4 * row[x] - row[x - 1] - row[x + 1] - row[x - stride] - row[x + stride];

            sum += (unsigned)(laplacian * laplacian);
        }
    }
    return (double)sum;
}

/* Each window reaches at least to the frames nearest its mark. */
static fwr_status list_windows(search *s) {
    const double end = fwr_decoder_extent_of(s->decoder).end;
    double before = -INFINITY, listed = -INFINITY;

    for (int64_t job = 0; fwr_decoder_mark(s->decoder, job) < end && !s->windows.failed; job++) {
        const double mark = fwr_decoder_mark(s->decoder, job);
        const double gap = fmin(mark - before, fwr_decoder_mark(s->decoder, job + 1) - mark);
        const double reach = fmax(fmin(MAX_SHARE * gap, MAX_REACH), s->period / 2);
        const window w = {mark - reach, mark + reach, .sharpness = -1};

        if (job > 0 && mark + s->period / 2 >= end)
            break;
        fwr_bytes_add(&s->windows, &w, sizeof w);

        /* Two to a frame, so that rounding skips none. */
        for (int i = 0; w.from + i * s->period / 2 <= w.until; i++) {
            const double time = w.from + i * s->period / 2;

            if (time > listed)
                fwr_bytes_add(&s->candidates, &time, sizeof time);
            listed = fmax(listed, time);
        }
        before = mark;
    }
    FWR_TRY(fwr_bytes_status(&s->windows));
    return fwr_bytes_status(&s->candidates);
}

static fwr_status measure_frames(search *s, const fwr_port *decoder, fwr_port *output) {
    const fwr_rational base = fwr_port_video(decoder)->time_base;
    window *w = (window *)(void *)s->windows.data, *end = w + s->windows.size / sizeof *w;

    while (w < end) {
        fwr_frame *frame;

        if (fwr_graph_interrupted(s->job))
            return fwr_fail(FWR_CANCELLED, "the search for the sharpest frames was interrupted");

        const fwr_status status = fwr_pull(output, POLL_INTERVAL, &frame);
        if (status == FWR_TIMEOUT)
            continue;
        if (status != FWR_OK)
            return status == FWR_END ? FWR_OK : status;

        const double time = (double)frame->image.pts * base.num / base.den;
        while (w < end && time >= w->until)
            w++;

        const double sharpness = w < end && time >= w->from ? sharpness_of(&frame->image) : -1;
        if (w < end && sharpness >= 0 && sharpness > w->sharpness) {
            w->sharpness = sharpness;
            w->time = time;
        }
        fwr_release(frame);
    }
    return FWR_OK;
}

static fwr_status run_search(search *s, fwr_pipeline *pipeline) {
    fwr_decoder_params params = *s->params;
    fwr_stage *stage;
    fwr_port *decoder;

    params.live = params.steady = params.in_parts = false;
    params.timeout = params.reconnect_for = params.max_delay = 0;
    FWR_TRY(fwr_decoder_create(fwr_graph_device(pipeline), &params, NULL, NULL,
                               (fwr_interrupt_cb){0}, &stage));
    FWR_TRY(fwr_graph_add(pipeline, stage, NULL, 0, &decoder));
    FWR_TRY(fwr_decoder_select(
        stage, &(fwr_marks){.times = (const double *)(const void *)s->candidates.data,
                            .count = (int64_t)(s->candidates.size / sizeof(double))}));

    fwr_port *output = fwr_add_output(pipeline, decoder, fwr_output_params(.format = FWR_GRAY8));
    FWR_TRY(fwr_pipeline_start(pipeline));
    return measure_frames(s, decoder, output);
}

/* A window in which no frame begins keeps its mark. */
static fwr_status list_times(const search *s, fwr_bytes *times) {
    const window *windows = (const window *)(const void *)s->windows.data;

    for (size_t i = 0; i < s->windows.size / sizeof *windows; i++) {
        const window *w = &windows[i];
        const double time = w->sharpness < 0 ? (w->from + w->until) / 2 : w->time;

        fwr_bytes_add(times, &time, sizeof time);
    }
    return fwr_bytes_status(times);
}

static fwr_status find(search *s, fwr_bytes *times) {
    fwr_first_error error = {0};

    FWR_TRY(list_windows(s));

    fwr_pipeline *pipeline = fwr_pipeline_create(
        fwr_graph_device(s->job), fwr_pipeline_params(.memory = fwr_graph_memory_cap(s->job)));
    fwr_first_error_keep(&error, pipeline ? run_search(s, pipeline) : FWR_ERR_MEMORY);
    fwr_pipeline_destroy(pipeline);
    FWR_TRY(fwr_first_error_status(&error));
    return list_times(s, times);
}

fwr_status fwr_find_sharpest(fwr_pipeline *pipeline, const fwr_stage *decoder,
                             const fwr_decoder_params *params, fwr_bytes *times) {
    const fwr_decoder_extent extent = fwr_decoder_extent_of(decoder);
    const char *name = fwr_stage_source_info(decoder)->name;
    search s = {pipeline, decoder, params, .period = 1 / extent.frame_rate};

    if (fwr_decoder_input_of(decoder) == FWR_DECODES_STREAM || !extent.seekable ||
        !isfinite(extent.end))
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "finding the sharpest frames needs a file of known length, which can be "
                        "read twice; save %s as an MP4 first",
                        name);
    fwr_notice(fwr_graph_log(pipeline), "%s: looking for the sharpest frames", name);

    const fwr_status status = find(&s, times);
    fwr_bytes_free(&s.windows);
    fwr_bytes_free(&s.candidates);
    return status;
}
