/* Building blocks for the public fwr_add_...() functions, each of which goes like this:
 *
 *     static fwr_status add_blur(fwr_pipeline *p, fwr_port *source, ..., fwr_port **port) {
 *         FWR_TRY(fwr_graph_check(p, &source, 1));
 *         FWR_TRY(fwr_graph_adapt(p, &source, &format, FWR_MEMORY_DEVICE));
 *         FWR_TRY(fwr_blur_create(fwr_graph_device(p), fwr_port_video(source), &stage));
 *         return fwr_graph_add(p, stage, &source, 1, port);
 *     }
 *
 *     fwr_port *fwr_add_blur(fwr_pipeline *p, fwr_port *source, ...) {
 *         fwr_port *port = NULL;
 *         return fwr_graph_keep(p, add_blur(p, source, ..., &port)) ? port : NULL;
 *     }
 */
#ifndef FWR_API_GRAPH_H
#define FWR_API_GRAPH_H

#include "pipeline/stage.h"

#include <frameweir/pipeline.h>

/* Fails unless the pipeline is being built without error so far, and each port is a source of it.
 */
fwr_status fwr_graph_check(fwr_pipeline *pipeline, fwr_port *const *ports, int count);

/* Keeps the build's first error, and says whether `status` is FWR_OK. `pipeline` may be NULL. */
bool fwr_graph_keep(fwr_pipeline *pipeline, fwr_status status);

fwr_device *fwr_graph_device(const fwr_pipeline *pipeline);

/* Whether fwr_pipeline_stop() has been called; and whether that has, or it has failed or was
 * aborted. Any thread, at any time, without the lock. */
bool fwr_graph_stopped(fwr_pipeline *pipeline);
bool fwr_graph_interrupted(fwr_pipeline *pipeline);

/* Lasts as long as the pipeline. */
const fwr_log *fwr_graph_log(const fwr_pipeline *pipeline);

const fwr_video *fwr_port_video(const fwr_port *port);

/* Replaces `*port` with one that has the same frames in `format` (complete, of the same size; NULL
 * to keep it) and in `memory`. Conversions run on the device. Equal requests share their stages. */
fwr_status fwr_graph_adapt(fwr_pipeline *pipeline, fwr_port **port, const fwr_format *format,
                           fwr_memory memory);

/* Adds a stage, which is the pipeline's from now on even if this fails. Its inputs are adapted
 * already; a port may be among them more than once. */
fwr_status fwr_graph_add(fwr_pipeline *pipeline, fwr_stage *stage, fwr_port *const *inputs,
                         int count, fwr_port **port);

/* The stage of the `index`th port that was added, or NULL past the last. */
fwr_stage *fwr_graph_stage(const fwr_pipeline *pipeline, int index);

/* How many stages of this kind it has. */
int fwr_graph_count(const fwr_pipeline *pipeline, fwr_stage_kind kind);

/* Adds a copy of `source` in `memory`, whose pool is `buffers` if they are not NULL. */
fwr_status fwr_graph_copy(fwr_pipeline *pipeline, fwr_port *source, fwr_memory memory,
                          const fwr_image *buffers, size_t buffer_count, fwr_port **port);

/* Makes the caller's buffers the pool of a port. */
fwr_status fwr_port_set_buffers(fwr_port *port, const fwr_image *buffers, size_t count);

/* Completes a video that the caller declared. The frame rate defaults to 30, the time base to
 * 1/rate. */
fwr_status fwr_video_complete(fwr_video *video);

#endif
