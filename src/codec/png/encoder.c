/* Writes PNG (ISO/IEC 15948) with the Paeth filter. Each strip of rows is deflated on its own and
 * ends on a byte boundary, so the strips, an IDAT chunk each, add up to one zlib stream. */
#include "codec/png/encoder.h"

#include "base/arith.h"
#include "codec/png/deflate.h"

#include <zlib.h>

#include <stdlib.h>
#include <string.h>

enum {
    STRIP_BYTES =
        192 << 10,  /* of pixels; several times the window, which each strip starts empty */
    CHUNK_HEAD = 8, /* length and type */
    CHUNK_TAIL = 4, /* CRC */
    FILTER_PAETH = 4,
    COLOUR_TYPE_RGB = 2,
    COLOUR_TYPE_ALPHA = 4,
};

typedef struct strip {
    uint8_t *chunk;
    size_t size; /* of the chunk; 0 after a failure */
    size_t at;   /* in the file */
    uLong adler;
} strip;

typedef struct worker {
    fwr_deflater *deflater;
    uint8_t *filtered;
} worker;

struct fwr_png_encoder {
    fwr_png_params params;
    const fwr_pixel_layout *layout;
    size_t row_bytes; /* with its filter type */
    int strip_rows, strip_count, worker_count;
    strip *strips;
    worker *workers;
    uint8_t *zeros; /* the row above the first */

    const fwr_image *image;
    fwr_bytes head, tail; /* the file before and after the strips */
    size_t tail_at;
    uint8_t *file;
};

static void put_u32(uint8_t *to, size_t value) {
    for (int i = 0; i < 4; i++)
        to[i] = (uint8_t)(value >> (24 - 8 * i));
}

/* Completes a chunk whose data is in place, and returns its whole size. */
static size_t close_chunk(uint8_t *chunk, const char *type, size_t size) {
    put_u32(chunk, size);
    memcpy(chunk + 4, type, 4);
    put_u32(chunk + CHUNK_HEAD + size, fwr_crc32(chunk + 4, 4 + size));
    return CHUNK_HEAD + size + CHUNK_TAIL;
}

static void add_chunk(fwr_bytes *to, const char *type, const void *data, size_t size) {
    uint8_t *chunk = (uint8_t *)fwr_bytes_extend(to, CHUNK_HEAD + size + CHUNK_TAIL);

    if (!chunk)
        return;
    memcpy(chunk + CHUNK_HEAD, data, size);
    close_chunk(chunk, type, size);
}

static uint8_t distance(uint8_t a, uint8_t b) {
    return (uint8_t)(FWR_MAX(a, b) - FWR_MIN(a, b));
}

/* Clause 9.4 in bytes, which vectorises. With both neighbours on one side of c, pc is the sum of
 * pa and pb, and so never less than either. */
static uint8_t paeth(uint8_t a, uint8_t b, uint8_t c) {
    const uint8_t pa = distance(b, c), pb = distance(a, c);
    const uint8_t pc = distance(pa, pb) | (uint8_t) - ((a < c) == (b < c));
    const uint8_t nearer = pa <= pb ? a : b;

    return FWR_MIN(pa, pb) <= pc ? nearer : c;
}

static void filter_row(uint8_t *restrict to, const uint8_t *restrict row,
                       const uint8_t *restrict above, size_t size, size_t pixel) {
    for (size_t i = 0; i < pixel; i++)
        to[i] = (uint8_t)(row[i] - above[i]);
    for (size_t i = pixel; i < size; i++)
        to[i] = (uint8_t)(row[i] - paeth(row[i - pixel], above[i], above[i - pixel]));
}

/* Our samples are little-endian, and PNG's big-endian. */
static void swap_bytes(uint8_t *row, size_t size) {
    for (size_t i = 0; i < size; i += 2) {
        const uint8_t low = row[i];

        row[i] = row[i + 1];
        row[i + 1] = low;
    }
}

static int rows_of(const fwr_png_encoder *e, int index) {
    return FWR_MIN(e->strip_rows, e->params.format.height - index * e->strip_rows);
}

static void deflate_strip(void *context, int index, int worker_index) {
    const fwr_png_encoder *e = context;
    worker *w = &e->workers[worker_index];
    strip *s = &e->strips[index];
    const int rows = rows_of(e, index);
    const bool last = index == e->strip_count - 1;

    for (int y = 0; y < rows; y++) {
        uint8_t *to = w->filtered + (size_t)y * e->row_bytes;
        const uint8_t *row = (const uint8_t *)e->image->data[0] +
                             (ptrdiff_t)(index * e->strip_rows + y) * e->image->stride[0];

        to[0] = FILTER_PAETH;
        filter_row(to + 1, row, index || y ? row - e->image->stride[0] : e->zeros, e->row_bytes - 1,
                   (size_t)e->layout->plane[0].element_bytes);
        if (e->layout->bits > 8)
            swap_bytes(to + 1, e->row_bytes - 1);
    }

    const size_t size = (size_t)rows * e->row_bytes;
    const size_t deflated =
        fwr_deflate(w->deflater, s->chunk + CHUNK_HEAD, w->filtered, size, last);

    s->adler = fwr_adler32(w->filtered, size);
    s->size = deflated ? close_chunk(s->chunk, "IDAT", deflated) : 0;
}

static fwr_status add_profile(fwr_bytes *to, const fwr_bytes *profile) {
    static const char prefix[] = "icc\0"; /* its name, and the compression method */
    uLongf size = compressBound(profile->size);
    uint8_t *data = malloc(sizeof prefix + size);
    const bool done = data && compress(data + sizeof prefix, &size, (const uint8_t *)profile->data,
                                       profile->size) == Z_OK;

    if (done) {
        memcpy(data, prefix, sizeof prefix);
        add_chunk(to, "iCCP", data, sizeof prefix + size);
    }
    free(data);
    return done ? FWR_OK : fwr_out_of_memory();
}

static fwr_status make_head(fwr_png_encoder *e, const fwr_bytes *icc_profile) {
    static const uint8_t zlib_header[] = {0x78, 0x01}; /* deflate, with a window of 32 KB */
    uint8_t header[13] = {0}, aspect[9] = {0};

    put_u32(header, (size_t)e->params.format.width);
    put_u32(header + 4, (size_t)e->params.format.height);
    header[8] = (uint8_t)e->layout->bits;
    header[9] = (e->layout->rgb ? COLOUR_TYPE_RGB : 0) | (e->layout->alpha ? COLOUR_TYPE_ALPHA : 0);
    put_u32(aspect, (size_t)e->params.pixel_aspect.num); /* in the order that FFmpeg reads */
    put_u32(aspect + 4, (size_t)e->params.pixel_aspect.den);

    e->head.size = 0;
    fwr_bytes_add(&e->head, "\x89PNG\r\n\x1a\n", 8);
    add_chunk(&e->head, "IHDR", header, sizeof header);
    add_chunk(&e->head, "pHYs", aspect, sizeof aspect);
    if (icc_profile)
        FWR_TRY(add_profile(&e->head, icc_profile));
    add_chunk(&e->head, "IDAT", zlib_header, sizeof zlib_header);
    return fwr_bytes_status(&e->head);
}

fwr_status fwr_png_encode(fwr_png_encoder *e, const fwr_image *image, const fwr_bytes *icc_profile,
                          size_t *size) {
    uLong adler = 1;
    uint8_t checksum[4];

    FWR_TRY(make_head(e, icc_profile));
    e->image = image;
    fwr_parallel_for(e->params.thread_pool, e->strip_count, deflate_strip, e);

    e->tail_at = e->head.size;
    for (int i = 0; i < e->strip_count; i++) {
        strip *s = &e->strips[i];

        if (!s->size)
            return fwr_fail(FWR_ERR_OUTPUT, "cannot compress a PNG; try another compression_level");
        s->at = e->tail_at;
        e->tail_at += s->size;
        adler = adler32_combine(adler, s->adler, (z_off_t)((size_t)rows_of(e, i) * e->row_bytes));
    }

    put_u32(checksum, adler);
    e->tail.size = 0;
    add_chunk(&e->tail, "IDAT", checksum, sizeof checksum);
    add_chunk(&e->tail, "IEND", "", 0);
    *size = e->tail_at + e->tail.size;
    return fwr_bytes_status(&e->tail);
}

static void copy_strip(void *context, int index, int worker_index) {
    const fwr_png_encoder *e = context;
    const strip *s = &e->strips[index];

    (void)worker_index;
    memcpy(e->file + s->at, s->chunk, s->size);
}

void fwr_png_retrieve(fwr_png_encoder *e, uint8_t *file) {
    e->file = file;
    memcpy(file, e->head.data, e->head.size);
    fwr_parallel_for(e->params.thread_pool, e->strip_count, copy_strip, e);
    memcpy(file + e->tail_at, e->tail.data, e->tail.size);
}

static fwr_status allocate(fwr_png_encoder *e) {
    const size_t strip_bytes = (size_t)e->strip_rows * e->row_bytes;

    for (int i = 0; i < e->worker_count; i++) {
        worker *w = &e->workers[i];

        w->filtered = malloc(strip_bytes);
        w->deflater = fwr_deflater_create(e->params.level);
        if (!w->filtered || !w->deflater)
            return fwr_out_of_memory();
    }

    for (int i = 0; i < e->strip_count; i++) {
        e->strips[i].chunk = malloc(CHUNK_HEAD + fwr_deflate_bound(strip_bytes) + CHUNK_TAIL);
        if (!e->strips[i].chunk)
            return fwr_out_of_memory();
    }
    return FWR_OK;
}

fwr_status fwr_png_encoder_create(const fwr_png_params *params, fwr_png_encoder **encoder) {
    fwr_png_encoder *e = *encoder = calloc(1, sizeof *e);

    if (!e)
        return fwr_out_of_memory();
    e->params = *params;
    e->layout = fwr_layout_of(params->format.pixel);
    e->row_bytes = 1 + fwr_plane_row_bytes(&params->format, 0);
    e->strip_rows = FWR_MIN((int)FWR_DIV_UP(STRIP_BYTES, e->row_bytes), params->format.height);
    e->strip_count = FWR_DIV_UP(params->format.height, e->strip_rows);
    e->worker_count = fwr_thread_pool_size(params->thread_pool);
    e->strips = calloc((size_t)e->strip_count, sizeof *e->strips);
    e->workers = calloc((size_t)e->worker_count, sizeof *e->workers);
    e->zeros = calloc(1, e->row_bytes);
    return e->strips && e->workers && e->zeros ? allocate(e) : fwr_out_of_memory();
}

void fwr_png_encoder_destroy(fwr_png_encoder *e) {
    if (!e)
        return;
    for (int i = 0; e->workers && i < e->worker_count; i++) {
        fwr_deflater_destroy(e->workers[i].deflater);
        free(e->workers[i].filtered);
    }
    for (int i = 0; e->strips && i < e->strip_count; i++)
        free(e->strips[i].chunk);
    free(e->zeros);
    free(e->workers);
    free(e->strips);
    fwr_bytes_free(&e->head);
    fwr_bytes_free(&e->tail);
    free(e);
}
