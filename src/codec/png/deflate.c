/* Runs zlib or, for level 1 in a build that has it, ISA-L, which is much faster. */
#include "codec/png/deflate.h"

#define ZLIB_CONST
#include <zlib.h>

#ifdef FWR_HAVE_ISAL
#include "codec/png/literals.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#endif

#include <stdlib.h>

enum {
    FLUSH_BYTES = 64,             /* more than ending a piece adds */
    SAMPLE_BYTES = 12 << 10,      /* of a piece, on which the search for repeats is tried */
    LITERALS_EXCESS_PERCENT = 15, /* by which literals alone may be larger */
    ZLIB_MEMORY_LEVEL = 8         /* its default */
};

struct fwr_deflater {
    int level;
    z_stream zlib;
#ifdef FWR_HAVE_ISAL
    struct isal_zstream isal;
    fwr_literal_coder literals;
    _Alignas(16) uint8_t isal_memory[ISAL_DEF_LVL1_DEFAULT];
#endif
};

fwr_deflater *fwr_deflater_create(int level) {
    fwr_deflater *d = calloc(1, sizeof *d);

    if (!d || deflateInit2(&d->zlib, level, Z_DEFLATED, -MAX_WBITS, ZLIB_MEMORY_LEVEL,
                           Z_DEFAULT_STRATEGY) != Z_OK) {
        free(d);
        return NULL;
    }
    d->level = level;
    return d;
}

void fwr_deflater_destroy(fwr_deflater *d) {
    if (d)
        deflateEnd(&d->zlib);
    free(d);
}

size_t fwr_deflate_bound(size_t size) {
    return deflateBound(NULL, size) + FLUSH_BYTES;
}

uint32_t fwr_adler32(const uint8_t *data, size_t size) {
#ifdef FWR_HAVE_ISAL
    return isal_adler32(1, data, size);
#else
    return (uint32_t)adler32_z(1, data, size);
#endif
}

uint32_t fwr_crc32(const uint8_t *data, size_t size) {
#ifdef FWR_HAVE_ISAL
    return crc32_gzip_refl(0, data, size);
#else
    return (uint32_t)crc32_z(0, data, size);
#endif
}

#ifdef FWR_HAVE_ISAL
static size_t run_isal(fwr_deflater *d, uint8_t *to, const uint8_t *from, size_t size, bool last) {
    struct isal_zstream *stream = &d->isal;

    isal_deflate_stateless_init(stream);
    stream->level = 1;
    stream->level_buf = d->isal_memory;
    stream->level_buf_size = sizeof d->isal_memory;
    stream->next_in = (uint8_t *)from;
    stream->avail_in = (uint32_t)size;
    stream->next_out = to;
    stream->avail_out = (uint32_t)fwr_deflate_bound(size);
    stream->end_of_stream = last;
    stream->flush = last ? NO_FLUSH : FULL_FLUSH;
    return isal_deflate_stateless(stream) == COMP_OK ? stream->total_out : 0;
}

/* 0 where repeats are worth the search, as in drawings, and where a piece hardly shrinks. */
static size_t run_literals(fwr_deflater *d, uint8_t *to, const uint8_t *from, size_t size,
                           bool last) {
    if (size < 4 * (size_t)SAMPLE_BYTES || !fwr_literals_fit(&d->literals, from, size))
        return 0;

    const uint8_t *sample = from + (size - SAMPLE_BYTES) / 2;
    const size_t searched = run_isal(d, to, sample, SAMPLE_BYTES, true);
    if (100 * fwr_literals_size(&d->literals, sample, SAMPLE_BYTES) >
        (100 + LITERALS_EXCESS_PERCENT) * searched)
        return 0;
    return fwr_literals_write(&d->literals, to, size, from, size, last);
}
#endif

size_t fwr_deflate(fwr_deflater *d, uint8_t *to, const uint8_t *from, size_t size, bool last) {
#ifdef FWR_HAVE_ISAL
    if (d->level == 1) {
        const size_t written = run_literals(d, to, from, size, last);

        return written ? written : run_isal(d, to, from, size, last);
    }
#endif

    deflateReset(&d->zlib);
    d->zlib.next_in = from;
    d->zlib.avail_in = (uInt)size;
    d->zlib.next_out = to;
    d->zlib.avail_out = (uInt)fwr_deflate_bound(size);

    const int code = deflate(&d->zlib, last ? Z_FINISH : Z_SYNC_FLUSH);
    const bool complete = last ? code == Z_STREAM_END : code == Z_OK && d->zlib.avail_out;
    return complete ? d->zlib.total_out : 0;
}
