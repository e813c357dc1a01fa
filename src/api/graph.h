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
 *         return fwr_graph_record_error(p, add_blur(p, source, ..., &port)) ? port : NULL;
 *     }
 */
#ifndef FWR_API_GRAPH_H
#define FWR_API_GRAPH_H

#include "pipeline/build/builder.h"

/* Replaces `*port` with one that has the same frames in `format` (complete, of the same size; NULL
 * to keep it) and in `memory`. Conversions run on the device. Equal requests share their stages. */
fwr_status fwr_graph_adapt(fwr_pipeline *pipeline, fwr_port **port, const fwr_format *format,
                           fwr_memory memory);

/* The stage that was inserted after `source` for the same need, or NULL. */
fwr_port *fwr_graph_inserted_after(const fwr_port *source, const fwr_format *format,
                                   fwr_memory memory);

/* The port before any stages that were inserted on the way to this one. */
fwr_port *fwr_graph_unadapted(fwr_port *port);

/* Calls `visit` once for `port`, and for the inputs of each port for which it returns true. */
void fwr_graph_visit_upstream(fwr_port *port, bool (*visit)(fwr_port *port));

/* Completes a video that the caller declared. The frame rate defaults to 30, the time base to
 * 1/rate. */
fwr_status fwr_video_complete(fwr_video *video);

#endif
