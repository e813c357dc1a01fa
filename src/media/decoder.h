/* The stage that decodes a file, and the questions about files and codecs that it can answer. */
#ifndef FWR_MEDIA_DECODER_H
#define FWR_MEDIA_DECODER_H

#include "pipeline/stage.h"

#include <frameweir/decoder.h>

/* Opens the input and decodes its first frame. `params` is whole; `log` outlives the stage. */
fwr_status fwr_decoder_create(fwr_device *device, const fwr_decoder_params *params,
                              const fwr_log *log, fwr_stage **stage);

/* The work that a decoder has done so far; see media/footage.h. Any thread. */
const struct fwr_decode_counts *fwr_decoder_counts(const fwr_stage *stage);

/* The bodies of fwr_decoder_frame_at(), fwr_file_describe() and fwr_decoder_probe(). */
fwr_status fwr_decoder_find_frame(const fwr_stage *stage, double seconds, int64_t *index);
fwr_status fwr_describe_file(const char *url, fwr_file_info *info);
fwr_status fwr_probe_decoder(fwr_device *device, int index, fwr_decoder_support *support);

#endif
