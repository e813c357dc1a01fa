/* The public functions that report on a pipeline. */
#include "pipeline/report/stats.h"
#include "base/error.h"
#include "base/params.h"
#include "pipeline/build/builder.h"
#include "pipeline/graph.h"
#include "pipeline/report/trace.h"
#include "pipeline/report/wait_report.h"
#include "pipeline/run/lifecycle.h"

#include <frameweir/files.h>

#include <stdlib.h>

fwr_status fwr_pipeline_counts(fwr_pipeline *p, const fwr_port *sink, fwr_counts *counts) {
    if (!p || (sink && (sink->pipeline != p || !sink->stage->sink)))
        return fwr_fail(FWR_ERR_USAGE, "counts need a pipeline, and one of its sinks or NULL");
    FWR_TRY(fwr_device_check_process(fwr_graph_device(p)));

    const fwr_counts ours = fwr_stats_counts(p, sink);
    return fwr_params_write(counts, &ours, sizeof ours);
}

char *fwr_pipeline_stats(fwr_pipeline *p) {
    if (!p || !fwr_lifecycle_started(p)) {
        fwr_set_error("a pipeline has no statistics until it has started");
        return NULL;
    }
    if (fwr_device_check_process(fwr_graph_device(p)) != FWR_OK)
        return NULL;
    return fwr_stats_json(p);
}

char *fwr_pipeline_explain(fwr_pipeline *p) {
    if (!p) {
        fwr_set_error("the pipeline is NULL");
        return NULL;
    }
    if (fwr_device_check_process(fwr_graph_device(p)) != FWR_OK)
        return NULL;
    return fwr_wait_report(p);
}

static fwr_status print_trace(fwr_pipeline *p, fwr_bytes *text) {
    if (!p || !fwr_trace_available(p))
        return fwr_fail(FWR_ERR_USAGE,
                        "a trace needs a pipeline that was started with .trace in its params");
    FWR_TRY(fwr_device_check_process(fwr_graph_device(p)));
    return fwr_trace_print(p, text);
}

char *fwr_pipeline_trace(fwr_pipeline *p) {
    fwr_bytes text = {0};

    if (print_trace(p, &text) == FWR_OK)
        return text.data;
    fwr_bytes_free(&text);
    return NULL;
}

fwr_status fwr_pipeline_write_trace(fwr_pipeline *p, const char *path) {
    if (!path)
        return fwr_fail(FWR_ERR_USAGE, "a trace needs a path");

    fwr_bytes text = {0};
    fwr_status status = print_trace(p, &text);
    if (status == FWR_OK)
        status = fwr_file_write(path, text.data, text.size,
                                fwr_writable_params(.pipeline = p, .overwrite = true));
    fwr_bytes_free(&text);
    return status;
}

void fwr_free(void *text) {
    free(text);
}
