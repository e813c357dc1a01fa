/* Decodes the stills of a JPEG sequence, or a batch's photograph, on the GPU and straight into the
 * pool. It takes those that need nothing else done to them; any other is left to its instance's
 * frame reader. */
#ifndef FWR_MEDIA_DECODE_GPU_STILLS_H
#define FWR_MEDIA_DECODE_GPU_STILLS_H

#include "codec/jpeg/decoder.h"
#include "codec/jpeg/shared.h"
#include "media/input/source.h"

/* Starts zeroed, and must be closed even after a failure. */
typedef struct fwr_gpu_stills {
    fwr_jpeg_decoder *decoder; /* of a sequence */
    fwr_jpeg_caller *caller;
    bool borrowed;            /* from the first instance */
    fwr_shared_codec *shared; /* the device's decoder, for a photograph */
    AVFrame *header;          /* of that photograph: all but its pixels */
    fwr_source *source;
    fwr_format format;
    fwr_bytes file; /* the one that was read last */
} fwr_gpu_stills;

static inline bool fwr_gpu_stills_in_use(const fwr_gpu_stills *stills) {
    return stills->decoder || stills->shared;
}

/* For a source's first instance, before it has decoded anything. It sets `header` if the source is
 * a photograph that the device's shared decoder takes and, unless `at_any_cost`, its batch is large
 * enough to repay loading that. */
fwr_status fwr_gpu_stills_open_photograph(fwr_gpu_stills *stills, fwr_device *device,
                                          fwr_source *source, bool at_any_cost);

/* For a source's first instance, whose first frame has `format`. It opens a decoder if nvJPEG takes
 * the sequence and, unless `at_any_cost`, that is long enough to repay loading it. */
fwr_status fwr_gpu_stills_open(fwr_gpu_stills *stills, fwr_device *device, fwr_source *source,
                               const fwr_format *format, bool at_any_cost);

/* For every instance, the first included; any thread may prepare any. It does nothing unless
 * `first` is in use. */
fwr_status fwr_gpu_stills_prepare(fwr_gpu_stills *stills, const fwr_gpu_stills *first,
                                  const fwr_pool *pool);

/* Decodes that still of the sequence, and replaces the reference at `data` with its metadata.
 * FWR_ERR_UNSUPPORTED leaves it to software, as when it lacks `icc_profile`, which may be NULL. */
fwr_status fwr_gpu_stills_read(fwr_gpu_stills *stills, int number, const fwr_bytes *icc_profile,
                               const fwr_image *image, fwr_side_data **data);

void fwr_gpu_stills_close(fwr_gpu_stills *stills);

#endif
