/* Tells ThreadSanitizer that a buffer of an AVBufferPool is returned before it is taken again. The
 * pool's own lock is in libavutil, where it cannot see it. */
#ifndef FWR_MEDIA_FFMPEG_BUFFER_ORDER_H
#define FWR_MEDIA_FFMPEG_BUFFER_ORDER_H

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define FWR_BUFFER_RETURNED(data) __tsan_release(data)
#define FWR_BUFFER_TAKEN(data) __tsan_acquire(data)
#else
#define FWR_BUFFER_RETURNED(data) ((void)(data))
#define FWR_BUFFER_TAKEN(data) ((void)(data))
#endif

#endif
