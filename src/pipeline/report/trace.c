/* Writes a pipeline's steps in the Trace Event format, with a row for each channel of each lane. */
#include "pipeline/report/trace.h"

#include "base/arith.h"
#include "base/os/text_file.h"
#include "pipeline/report/json.h"
#include "pipeline/run/pipeline.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ROWS_PER_LANE (FWR_MAX_CHANNELS + 1)

static int row_of(const fwr_pipeline *p, const fwr_span *span) {
    return 1 + (int)(p->nodes[span->node].lane_owner - p->nodes) * ROWS_PER_LANE + span->channel;
}

static bool write_event(FILE *file, json_t *event) {
    const bool written = fputs(",\n", file) >= 0 &&
                         json_dumpf(event, file, JSON_COMPACT | JSON_REAL_PRECISION(13)) == 0;

    json_decref(event);
    return written;
}

static json_t *row_event(const fwr_pipeline *p, const fwr_span *span) {
    const fwr_lane_runner *runner = p->nodes[span->node].runner;
    char name[128];

    if (span->channel == runner->lane.channels)
        snprintf(name, sizeof name, "%s, urgent", runner->name);
    else
        snprintf(name, sizeof name, span->channel ? "%s, channel %d" : "%s", runner->name,
                 span->channel + 1);
    return json_pack("{ss ss si si s{so}}", "ph", "M", "name", "thread_name", "pid", 1, "tid",
                     row_of(p, span), "args", "name", fwr_json_name(name));
}

static json_t *span_event(const fwr_pipeline *p, const fwr_span *span) {
    const fwr_exec_node *node = &p->nodes[span->node];
    char name[256];

    fwr_exec_node_name(node, name, sizeof name);
    return json_pack("{ss so so si si sf sf s{sI}}", "ph", "X", "name", fwr_json_name(name), "cat",
                     fwr_json_name(node->runner->name), "pid", 1, "tid", row_of(p, span), "ts",
                     1e-3 * (double)FWR_MAX(span->begin - p->started_at, 0), "dur",
                     1e-3 * (double)FWR_MAX(span->end - span->begin, 0), "args", "job",
                     (json_int_t)span->job);
}

static bool write_spans(const fwr_pipeline *p, FILE *file, const fwr_span *spans, int64_t total) {
    bool named[FWR_MAX_PORTS * ROWS_PER_LANE + 1] = {false};
    bool written = fprintf(file,
                           "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n{\"ph\":\"M\",\"name\":"
                           "\"process_name\",\"pid\":1,\"args\":{\"name\":\"frameweir on %s\"}}",
                           p->device->id) > 0;

    for (int64_t i = FWR_MAX(total - FWR_TRACE_SPANS, 0); written && i < total; i++) {
        const fwr_span *span = &spans[i % FWR_TRACE_SPANS];

        if (!named[row_of(p, span)])
            written = write_event(file, row_event(p, span));
        named[row_of(p, span)] = true;
        written = written && write_event(file, span_event(p, span));
    }
    return written && fputs("\n]}\n", file) >= 0;
}

static fwr_status write_file(const fwr_pipeline *p, const char *path, const fwr_span *spans,
                             int64_t total) {
    FILE *file = fwr_text_file_create(path, true);
    if (!file)
        return fwr_fail(FWR_ERR_OUTPUT, "cannot create %s: %s", path,
                        fwr_os_error_text(fwr_os_last_error()));

    const bool written = write_spans(p, file, spans, total);
    if (fclose(file) != 0 || !written)
        return fwr_fail(FWR_ERR_OUTPUT, "cannot write %s: %s", path,
                        fwr_os_error_text(fwr_os_last_error()));
    return FWR_OK;
}

bool fwr_trace_available(const fwr_pipeline *p) {
    return p->params.trace && atomic_load(&p->started);
}

fwr_status fwr_trace_write(fwr_pipeline *p, const char *path) {
    fwr_span *spans = malloc(FWR_TRACE_SPANS * sizeof *spans);
    if (!spans)
        return fwr_out_of_memory();

    fwr_executor_lock(p->executor);
    const int64_t total = p->span_count;
    memcpy(spans, p->spans, (size_t)FWR_MIN(total, FWR_TRACE_SPANS) * sizeof *spans);
    fwr_executor_unlock(p->executor);

    const fwr_status status = write_file(p, path, spans, total);
    free(spans);
    return status;
}
