/* How the layers below the deinterlace stage are given its work on one image. */
#ifndef FWR_FRAME_FIELDS_H
#define FWR_FRAME_FIELDS_H

#include "base/thread_pool/thread_pool.h"
#include "frame/video.h"

/* Deinterlaces `image`, which is in host memory and has its size and format set, in place. */
typedef void fwr_deinterlace_fn(fwr_thread_pool *thread_pool, const fwr_image *image,
                                fwr_field_order order);

#endif
