/* Copies images in parallel bands of rows, with non-temporal stores if they exceed the cache. */
#include "frame/copy.h"

#include "base/arith.h"

#include <string.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

enum {
    BAND_BYTES = 512 << 10,
    /* Above this an image is evicted from the cache before it is read, so fetching its lines is
     * wasted. */
    STREAMING_BYTES = 8 << 20,
    CACHE_LINE = 64,
    PAGE = 4096,
    PAGES_AT_ONCE = 4,
};

typedef struct copy {
    const fwr_format *format;
    const fwr_image *to, *from;
    int bands;
    bool streaming;
} copy;

#ifdef __x86_64__
static void stream_line(char *to, const char *from) {
    for (int i = 0; i < CACHE_LINE; i += 16)
        _mm_stream_si128((__m128i *)(to + i), _mm_loadu_si128((const __m128i *)(from + i)));
}

static void stream_bytes(char *to, const char *from, size_t size) {
    const size_t group = (size_t)PAGES_AT_ONCE * PAGE;
    size_t at = FWR_MIN(size, -(uintptr_t)to % CACHE_LINE);

    memcpy(to, from, at);

    /* The hardware prefetches within a page, so several pages at once keep more reads in flight. */
    for (; size - at >= group; at += group) {
        for (size_t line = at; line < at + PAGE; line += CACHE_LINE) {
            for (size_t page = 0; page < group; page += PAGE)
                stream_line(to + line + page, from + line + page);
        }
    }
    for (; size - at >= CACHE_LINE; at += CACHE_LINE)
        stream_line(to + at, from + at);
    memcpy(to + at, from + at, size - at);
}

static void end_streaming(void) {
    _mm_sfence();
}
#else
static void stream_bytes(char *to, const char *from, size_t size) {
    memcpy(to, from, size);
}

static void end_streaming(void) {
}
#endif

static void copy_band(void *context, int band, int worker) {
    const copy *c = context;
    (void)worker;

    for (int plane = 0; plane < fwr_layout_of(c->format->pixel)->planes; plane++) {
        const ptrdiff_t to_stride = c->to->stride[plane], from_stride = c->from->stride[plane];
        const int64_t height = fwr_plane_height(c->format, plane);
        const ptrdiff_t top = height * band / c->bands;
        ptrdiff_t end = height * (band + 1) / c->bands;
        size_t bytes = fwr_plane_row_bytes(c->format, plane);

        if (to_stride == from_stride && to_stride == (ptrdiff_t)bytes && end > top) {
            bytes *= (size_t)(end - top);
            end = top + 1;
        }
        for (ptrdiff_t y = top; y < end; y++) {
            char *to = (char *)c->to->data[plane] + y * to_stride;
            const char *from = (const char *)c->from->data[plane] + y * from_stride;

            if (c->streaming)
                stream_bytes(to, from, bytes);
            else
                memcpy(to, from, bytes);
        }
    }
    if (c->streaming)
        end_streaming();
}

void fwr_image_copy(fwr_thread_pool *thread_pool, const fwr_format *format, const fwr_image *to,
                    const fwr_image *from) {
    const size_t size = fwr_image_size(format->pixel, format->width, format->height);
    copy c = {format, to, from, (int)FWR_DIV_UP(size, BAND_BYTES), size > STREAMING_BYTES};

    fwr_parallel_for(thread_pool, c.bands, copy_band, &c);
}
