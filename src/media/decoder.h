/* The stage that decodes a file, and the questions about files and codecs that it can answer. */
#ifndef FWR_MEDIA_DECODER_H
#define FWR_MEDIA_DECODER_H

#include "pipeline/stage.h"

#include <frameweir/decoder.h>

/* Opens the input and decodes its first frame. `params` is whole; `log` outlives the stage.
 * `leader` is the decoder that it follows, or NULL. */
fwr_status fwr_decoder_create(fwr_device *device, const fwr_decoder_params *params,
                              fwr_stage *leader, const fwr_log *log, fwr_stage **stage);

/* The work that a decoder has done so far; see media/footage.h. Any thread. */
const struct fwr_decode_counts *fwr_decoder_counts(const fwr_stage *stage);

/* The bodies of the public functions of like names. */
int fwr_decoder_tracks(const fwr_stage *stage);
fwr_status fwr_find_sound_offset(const char *first, const char *other, double *offset);
fwr_status fwr_decoder_find_frame(const fwr_stage *stage, double seconds, int64_t *index);
fwr_status fwr_describe_file(const char *url, fwr_file_info *info);
fwr_status fwr_probe_decoder(fwr_device *device, int index, fwr_decoder_support *support);

#endif
