/* Adds the tensor stage, for the caller or for a sink that takes tensors. */
#ifndef FWR_API_TENSOR_TENSOR_H
#define FWR_API_TENSOR_TENSOR_H

#include <frameweir/tensor.h>

/* Replaces `*port` with its tensors, and gives the size in which their crop sees its frames. */
fwr_status fwr_graph_add_tensor(fwr_pipeline *pipeline, fwr_port **port,
                                const fwr_tensor_params *params, int *width, int *height);

#endif
