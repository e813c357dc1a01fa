/* The graph that the caller builds: a port for each stage, with edges to its inputs. */
#ifndef FWR_PIPELINE_GRAPH_H
#define FWR_PIPELINE_GRAPH_H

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
    int min_held; /* the frames that an input must be able to lend at once, whatever the memory */
    bool timestamped; /* an input whose frames bring their own time stamps */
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

    /* From the start on. */
    struct fwr_exec_node *node;
    int consumers;
    fwr_pool pool; /* inside a run of kernels, a frame for each way */
    const fwr_pool **input_pools;
    size_t values_at; /* in a job's values */
};

#endif
