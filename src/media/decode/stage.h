/* The stage that decodes a file, and the questions about files and codecs that it can answer. */
#ifndef FWR_MEDIA_DECODE_STAGE_H
#define FWR_MEDIA_DECODE_STAGE_H

#include "media/ffmpeg/interrupt.h"
#include "media/ffmpeg/source_info.h"
#include "pipeline/stage.h"

#include <frameweir/decoder.h>

/* Opens the input and decodes its first frame. `params` is whole; `log` outlives the stage.
 * `leader` is the decoder that it follows, or NULL. */
fwr_status fwr_decoder_create(fwr_device *device, const fwr_decoder_params *params,
                              fwr_stage *leader, const fwr_log *log, fwr_interrupt_cb interrupt_cb,
                              fwr_stage **stage);

/* NULL unless the stage is a decoder. With fwr_graph_stage(), this finds every input of a pipeline.
 */
fwr_source_info *fwr_stage_source_info(const fwr_stage *stage);

/* The work that a decoder has done so far; see media/input/source.h. Any thread. */
const struct fwr_decode_counts *fwr_decoder_counts(const fwr_stage *stage);

typedef struct fwr_decoder_extent {
    int64_t frames; /* that it gives; an estimate unless `indexed` */
    bool indexed, in_parts, follows;
    double offset;
    int track;
} fwr_decoder_extent;

fwr_decoder_extent fwr_decoder_extent_of(const fwr_stage *stage);

/* The stamp that a frame will carry; exact if the decoder, or the one it follows, is indexed. */
int64_t fwr_decoder_timestamp(const fwr_stage *stage, int64_t number);

/* Whether decoding may begin at that frame; false without an index. */
bool fwr_decoder_is_key(const fwr_stage *stage, int64_t number);

/* Before the start: job N gets frame `first` + N, and the frames end before `end`. Their stamps and
 * the sound stay as they are. */
void fwr_decoder_narrow(fwr_stage *stage, int64_t first, int64_t end);

/* The `number`th file that it reads; NULL past the last. */
const char *fwr_decoder_file(const fwr_stage *stage, int number);

/* The bodies of the public functions of like names. */
fwr_status fwr_decoder_copy_first(fwr_stage *stage, fwr_image *image);
fwr_status fwr_decoder_find_frame(const fwr_stage *stage, double seconds, int64_t *index);
fwr_status fwr_describe_file(const char *url, fwr_file_info *info);
void fwr_describe_decoder(const fwr_stage *stage, fwr_file_info *info);
fwr_status fwr_probe_decoder(fwr_device *device, int index, fwr_decoder_support *support);

#endif
