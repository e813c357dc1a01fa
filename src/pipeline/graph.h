/* The graph that the caller builds: a port for each stage, with edges to its inputs. */
#ifndef FWR_PIPELINE_GRAPH_H
#define FWR_PIPELINE_GRAPH_H

#include "base/error.h"
#include "pipeline/stage.h"

#include <frameweir/job.h>
#include <frameweir/pipeline.h>

#define FWR_MAX_PORTS 1024
#define FWR_MAX_SLOTS 4096
#define FWR_MAX_JOBS 65536

/* The stage of an input or an output. */
typedef struct fwr_endpoint {
    fwr_stage stage;
    int max_held, queue;
    int min_held; /* frames that the caller can always borrow at once, even if memory is short */
    bool timestamped; /* an input whose frames carry their own timestamps */
} fwr_endpoint;

struct fwr_port {
    fwr_pipeline *pipeline;
    int index;
    fwr_stage *stage;
    int input_count;
    fwr_port **inputs;
    bool inserted; /* by the builder, to adapt its input; others may share it */
    /* On an integrated GPU nothing is copied between memories. Its kernels reach pinned memory, so
     * that is where a pool is if the host reads it. */
    bool host_reads;
    fwr_drop_params drop; /* of a sink */

    /* The caller's buffers, if they are its pool. Kernels cannot rely on their layout. */
    fwr_image *buffers;
    int buffer_count;

    /* Set when the pipeline starts. */
    struct fwr_exec_node *node;
    int consumers;
    fwr_pool pool; /* inside a kernel chain, one frame per channel */
    const fwr_pool **input_pools;
    size_t values_at; /* offset in a job's values */
};

static inline const fwr_video *fwr_port_video(const fwr_port *port) {
    return &port->stage->video;
}

/* Prefixes fwr_last_error() with the name of a stage or node, and returns `status`. */
static inline fwr_status fwr_prefix_error(const char *name, fwr_status status) {
    return fwr_fail(status, "%s: %s", name, fwr_last_error());
}

#endif
