/* Keeps an instance's recent frames, so that a step back inside a GOP decodes nothing.
 *
 * The frames before a requested one are decoded and kept along with it, as far back as the cache or
 * its GOP reaches. That would slow random access, so it stops while the requests jump about, and
 * resumes with the first step back. One thread at a time may use a cache. */
#ifndef FWR_MEDIA_DECODE_FRAME_CACHE_H
#define FWR_MEDIA_DECODE_FRAME_CACHE_H

#include "media/decode/instance.h"

#define FWR_MAX_CACHE_FRAMES 1024

typedef struct fwr_frame_cache {
    fwr_device *device;
    fwr_pool pool;      /* frame N is kept in slot N modulo the count */
    int64_t *numbers;   /* of the frame in each slot; -1 if none */
    fwr_stream *stream; /* NULL unless the pool is in GPU memory */
    int64_t last;       /* the number that was requested last */
    int jumps;          /* requests in a row that were neither kept nor a step */
} fwr_frame_cache;

/* While preparing, for frames like those of `output`. `cache` is zeroed, and must be closed even
 * after a failure. */
fwr_status fwr_frame_cache_open(fwr_frame_cache *cache, fwr_device *device, const fwr_pool *output,
                                int frames);
void fwr_frame_cache_close(fwr_frame_cache *cache);

/* As fwr_decoder_instance_read(), always on the same instance. */
fwr_status fwr_frame_cache_read(fwr_frame_cache *cache, fwr_decoder_instance *instance,
                                int64_t number, fwr_image *image);

#endif
