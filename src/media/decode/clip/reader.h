/* Reads chosen frames of one video, outside a pipeline, and lends each where it was decoded. */
#ifndef FWR_MEDIA_DECODE_CLIP_READER_H
#define FWR_MEDIA_DECODE_CLIP_READER_H

#include "device/device.h"
#include "frame/fields.h"

#include <frameweir/decoder.h>

typedef struct fwr_clip_reader fwr_clip_reader;

/* All is borrowed for as long as the reader lives. */
typedef struct fwr_clip_reader_params {
    fwr_device *device;
    const fwr_decoder_params *input; /* only `url`, `bytes` and `software` may be set */
    const int64_t *frames;           /* those that will be read, in rising order */
    int frame_count;
    fwr_deinterlace_fn *deinterlace;
    const fwr_log *log;
} fwr_clip_reader_params;

/* A progressive frame. It lasts until the reader's next call, so wait for work that reads it. */
typedef struct fwr_clip_frame {
    fwr_video video; /* its format, depth, HDR metadata and source */
    fwr_image image;
    double seconds;
    fwr_stream *stream;          /* on which an NVDEC surface becomes ready; NULL for host memory */
    const char *fallback_reason; /* why NVDEC did not decode it, where it was tried; else "" */
} fwr_clip_frame;

/* Does not touch the input yet. NULL if memory ran out. */
fwr_clip_reader *fwr_clip_reader_create(const fwr_clip_reader_params *params);
void fwr_clip_reader_destroy(fwr_clip_reader *reader);

/* Fails, with the input's name, if that has no such frame or damage before it. */
fwr_status fwr_clip_reader_read(fwr_clip_reader *reader, int64_t number, fwr_clip_frame *frame);

/* The name of the input, once a read has been tried. */
const char *fwr_clip_reader_name(const fwr_clip_reader *reader);

/* Makes this and all later reads end soon. Any thread. */
void fwr_clip_reader_interrupt(fwr_clip_reader *reader);

/* How many readers keep the device's decoders busy. Blocks on the driver. */
int fwr_clip_readers_wanted(fwr_device *device, bool software);

/* The packets that it has decoded. */
int64_t fwr_clip_reader_packets(const fwr_clip_reader *reader);

#endif
