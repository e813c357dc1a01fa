/* Copies between images in host memory, on enough cores to use the memory bandwidth. */
#ifndef FWR_FRAME_COPY_H
#define FWR_FRAME_COPY_H

#include "base/thread_pool/thread_pool.h"
#include "frame/format.h"

/* Both images are complete and of `format`. Only the pixels are touched, never a row's padding. */
void fwr_image_copy(fwr_thread_pool *thread_pool, const fwr_format *format, const fwr_image *to,
                    const fwr_image *from);

#endif
