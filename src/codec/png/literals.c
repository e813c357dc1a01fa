/* Bits are packed as RFC 1951, 3.1.1 says, on a little-endian host. */
#include "codec/png/literals.h"

#include "base/arith.h"

#include <string.h>

enum {
    END_OF_BLOCK = 256,
    BFINAL = 1,
    BLOCK_HEADER_BITS = 3,
    SAMPLE_STEP = 11, /* shares no factor with a pixel's size, so that every channel is sampled */
    RUN = 1536,       /* bytes between checks of the room */
    RUN_ROOM = 2 * RUN + 32, /* a code has at most 15 bits; the rest is for ending the piece */
};

typedef struct bit_writer {
    uint8_t *to;
    uint64_t bits;
    unsigned count;
} bit_writer;

bool fwr_literals_fit(fwr_literal_coder *c, const uint8_t *data, size_t size) {
    memset(c->histogram.lit_len_histogram, 0, sizeof c->histogram.lit_len_histogram);
    memset(c->histogram.dist_histogram, 0, sizeof c->histogram.dist_histogram);
    for (size_t i = 0; i < size; i += SAMPLE_STEP)
        c->histogram.lit_len_histogram[data[i]]++;
    return isal_create_hufftables(&c->code, &c->histogram) == 0;
}

size_t fwr_literals_size(const fwr_literal_coder *c, const uint8_t *data, size_t size) {
    size_t bits = 0;

    for (size_t i = 0; i < size; i++)
        bits += c->code.lit_table_sizes[data[i]];
    return c->code.deflate_hdr_count + bits / 8;
}

static inline void put_symbol(bit_writer *w, const struct isal_hufftables *code, unsigned symbol) {
    w->bits |= (uint64_t)code->lit_table[symbol] << w->count;
    w->count += code->lit_table_sizes[symbol];
}

/* Leaves fewer than 8 bits, so that three more codes fit. */
static inline void flush_bytes(bit_writer *w) {
    memcpy(w->to, &w->bits, sizeof w->bits);
    w->to += w->count / 8;
    w->bits >>= w->count & ~7U;
    w->count %= 8;
}

static bit_writer put_run(bit_writer w, const struct isal_hufftables *code, const uint8_t *from,
                          size_t size) {
    size_t i = 0;

    for (; i + 3 <= size; i += 3) {
        put_symbol(&w, code, from[i]);
        put_symbol(&w, code, from[i + 1]);
        put_symbol(&w, code, from[i + 2]);
        flush_bytes(&w);
    }
    for (; i < size; i++)
        put_symbol(&w, code, from[i]);
    flush_bytes(&w);
    return w;
}

size_t fwr_literals_write(const fwr_literal_coder *c, uint8_t *to, size_t room, const uint8_t *from,
                          size_t size, bool last) {
    static const uint8_t no_bytes[] = {0, 0, 0xff, 0xff}; /* LEN and NLEN of a stored block */
    const struct isal_hufftables *code = &c->code;
    const size_t header = code->deflate_hdr_count;
    bit_writer w = {to + header, 0, code->deflate_hdr_extra_bits};

    if (room < header + RUN_ROOM)
        return 0;
    memcpy(to, code->deflate_hdr, header);
    to[0] &= (uint8_t)~BFINAL;
    if (w.count)
        w.bits = code->deflate_hdr[header] & ((1U << w.count) - 1);

    for (size_t at = 0; at < size; at += RUN) {
        if ((size_t)(w.to - to) + RUN_ROOM > room)
            return 0;
        w = put_run(w, code, from + at, FWR_MIN(size - at, (size_t)RUN));
    }

    /* An empty stored block reaches the byte boundary. */
    put_symbol(&w, code, END_OF_BLOCK);
    w.bits |= (uint64_t)(last ? BFINAL : 0) << w.count;
    w.count = (w.count + BLOCK_HEADER_BITS + 7) & ~7U;
    flush_bytes(&w);
    memcpy(w.to, no_bytes, sizeof no_bytes);
    return (size_t)(w.to - to) + sizeof no_bytes;
}
