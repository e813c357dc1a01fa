/* Builds a pipeline's graph. No function is called with the lock. */
#ifndef FWR_PIPELINE_BUILD_BUILDER_H
#define FWR_PIPELINE_BUILD_BUILDER_H

#include "pipeline/graph.h"

/* Fails unless the pipeline is still being built, has no error, and each port is one of its own
 * that puts out pictures. */
fwr_status fwr_graph_check(fwr_pipeline *pipeline, fwr_port *const *ports, int count);

/* The same for a stage that takes tensors too. */
fwr_status fwr_graph_check_any(fwr_pipeline *pipeline, fwr_port *const *ports, int count);

/* Keeps the build's first error, and returns whether `status` is FWR_OK. `pipeline` may be NULL. */
bool fwr_graph_record_error(fwr_pipeline *pipeline, fwr_status status);

fwr_device *fwr_graph_device(const fwr_pipeline *pipeline);

/* Whether fwr_pipeline_stop() has been called. Any thread, at any time. */
bool fwr_graph_stopped(fwr_pipeline *pipeline);

/* Whether it has been stopped, has failed or was aborted. Any thread, at any time. */
bool fwr_graph_interrupted(fwr_pipeline *pipeline);

/* Valid as long as the pipeline. */
const fwr_log *fwr_graph_log(const fwr_pipeline *pipeline);
size_t fwr_graph_memory_cap(const fwr_pipeline *pipeline); /* 0 for none */

/* The `index`th port that was added, and its stage; NULL past the last. */
fwr_port *fwr_graph_port(const fwr_pipeline *pipeline, int index);
fwr_stage *fwr_graph_stage(const fwr_pipeline *pipeline, int index);

/* How many stages of this kind it has. */
int fwr_graph_count(const fwr_pipeline *pipeline, fwr_stage_kind kind);

/* Adds a stage, and takes ownership of it even on failure. Its inputs have the format and memory
 * that it needs; a port may be among them more than once. */
fwr_status fwr_graph_add(fwr_pipeline *pipeline, fwr_stage *stage, fwr_port *const *inputs,
                         int count, fwr_port **port);

/* Adds a copy of `source` in `memory`, whose pool is `buffers` if they are not NULL. */
fwr_status fwr_graph_copy(fwr_pipeline *pipeline, fwr_port *source, fwr_memory memory,
                          const fwr_image *buffers, size_t buffer_count, fwr_port **port);

/* Makes the caller's buffers the pool of a port. */
fwr_status fwr_port_set_buffers(fwr_port *port, const fwr_image *buffers, size_t count);

#endif
