/* Finds the sharpest frame near each of a decoder's marks. */
#ifndef FWR_API_SAMPLING_SHARPEST_H
#define FWR_API_SAMPLING_SHARPEST_H

#include "base/bytes.h"
#include "pipeline/graph.h"

#include <frameweir/decoder.h>

/* Appends the time of each such frame to `times`, as a double. `decoder` was made with `params`,
 * and has its marks. It blocks while a second decoder reads the frames around them. */
fwr_status fwr_find_sharpest(fwr_pipeline *pipeline, const fwr_stage *decoder,
                             const fwr_decoder_params *params, fwr_bytes *times);

#endif
