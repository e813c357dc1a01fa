/* Writes a pipeline's steps in the Trace Event format, with a row for each channel of each lane. */
#include "pipeline/report/trace.h"

#include "base/arith.h"
#include "pipeline/report/json.h"
#include "pipeline/run/pipeline.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ROWS_PER_LANE (FWR_MAX_CHANNELS + 1)

static int row_of(const fwr_pipeline *p, const fwr_span *span) {
    return 1 + (int)(p->nodes[span->node].lane_owner - p->nodes) * ROWS_PER_LANE + span->channel;
}

static int append(const char *data, size_t size, void *text) {
    fwr_bytes_add(text, data, size);
    return 0;
}

static void print_event(fwr_bytes *text, json_t *event) {
    fwr_bytes_print(text, ",\n");
    if (json_dump_callback(event, append, text, JSON_COMPACT | JSON_REAL_PRECISION(13)) != 0)
        text->failed = true;
    json_decref(event);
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

static void print_spans(const fwr_pipeline *p, fwr_bytes *text, const fwr_span *spans,
                        int64_t total) {
    bool named[FWR_MAX_PORTS * ROWS_PER_LANE + 1] = {false};

    fwr_bytes_print(text,
                    "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n{\"ph\":\"M\",\"name\":"
                    "\"process_name\",\"pid\":1,\"args\":{\"name\":\"frameweir on %s\"}}",
                    p->device->id);
    for (int64_t i = FWR_MAX(total - FWR_TRACE_SPANS, 0); !text->failed && i < total; i++) {
        const fwr_span *span = &spans[i % FWR_TRACE_SPANS];

        if (!named[row_of(p, span)])
            print_event(text, row_event(p, span));
        named[row_of(p, span)] = true;
        print_event(text, span_event(p, span));
    }
    fwr_bytes_print(text, "\n]}\n");
}

bool fwr_trace_available(const fwr_pipeline *p) {
    return p->params.trace && atomic_load(&p->started);
}

fwr_status fwr_trace_print(fwr_pipeline *p, fwr_bytes *text) {
    fwr_span *spans = malloc(FWR_TRACE_SPANS * sizeof *spans);
    if (!spans)
        return fwr_out_of_memory();

    fwr_executor_lock(p->executor);
    const int64_t total = p->span_count;
    memcpy(spans, p->spans, (size_t)FWR_MIN(total, FWR_TRACE_SPANS) * sizeof *spans);
    fwr_executor_unlock(p->executor);

    print_spans(p, text, spans, total);
    free(spans);
    return fwr_bytes_status(text);
}
