/* Walks the marker segments of a JPEG file (T.81, annex B), and the markers within its scan. */
#include "codec/jpeg/markers.h"

#include "base/arith.h"

#include <string.h>

enum {
    SOF0 = 0xc0,
    DHT = 0xc4,
    RST0 = 0xd0,
    EOI = 0xd9,
    SOS = 0xda,
    DQT = 0xdb,
    DRI = 0xdd,
    APP0 = 0xe0,
    APP2 = 0xe2,
    APP14 = 0xee,
    APP15 = 0xef,
    COM = 0xfe,
    PREFIX = 0xff, /* of every marker; also a fill byte */

    ICC_HEADER = 14, /* the identifier, the chunk's number and the count of chunks */
    ADOBE_YCBCR = 1,
    SECTOR = 512,
};

typedef struct segment {
    int marker;
    const uint8_t *data;
    size_t size;
} segment;

typedef struct headers {
    fwr_format *format;
    int components, mcus, restart_interval;
    unsigned quantisation_tables, huffman_tables; /* a bit for each; AC's are from bit 4 */
    unsigned quantisation_needed;
    bool zeros_are_detail; /* an AC table's code of only zeros is not the end of a block */
    fwr_bytes *icc_profile;
    int icc_chunks, icc_chunks_read;
} headers;

static int read_u16(const uint8_t *at) {
    return at[0] << 8 | at[1];
}

static bool starts_with(segment s, const char *text) {
    return s.size >= strlen(text) && !memcmp(s.data, text, strlen(text));
}

/* The sampling factors are two nibbles, horizontal and vertical. */
static fwr_pixel_format layout_of(int luma, int chroma) {
    const int x = chroma >> 4, y = chroma & 15;

    if (x < 1 || x > 2 || y < 1 || y > 2)
        return FWR_FORMAT_AUTO;
    if (luma == chroma)
        return FWR_I444;
    if (luma == (2 * x << 4 | y))
        return FWR_I422;
    return luma == 2 * chroma ? FWR_I420 : FWR_FORMAT_AUTO;
}

/* Components that are not numbered 1, 2, 3 may be RGB. */
static bool read_frame_header(headers *h, segment s) {
    const uint8_t *d = s.data;

    if (h->components || s.size < 9 || d[0] != 8 || s.size != 6 + 3 * (size_t)d[5])
        return false;
    h->components = d[5];
    h->format->height = read_u16(d + 1);
    h->format->width = read_u16(d + 3);
    h->format->pixel = FWR_FORMAT_AUTO;
    if (h->components == 1 && d[7] == 0x11)
        h->format->pixel = FWR_GRAY8;
    if (h->components == 3 && d[6] == 1 && d[9] == 2 && d[12] == 3 && d[10] == d[13])
        h->format->pixel = layout_of(d[7], d[10]);
    if (h->format->pixel == FWR_FORMAT_AUTO)
        return false;

    for (int i = 0; i < h->components; i++)
        h->quantisation_needed |= 1U << FWR_MIN(d[8 + 3 * i], 4);
    h->mcus = FWR_DIV_UP(h->format->width, 8 * (d[7] >> 4)) *
              FWR_DIV_UP(h->format->height, 8 * (d[7] & 15));
    return h->mcus > 0;
}

static bool read_quantisation_tables(headers *h, segment s) {
    for (; s.size >= 65 && s.data[0] < 4; s.data += 65, s.size -= 65) {
        if (memchr(s.data + 1, 0, 64))
            return false;
        h->quantisation_tables |= 1U << s.data[0];
    }
    return !s.size;
}

/* Each has its class and number, the count of codes of each length, and their symbols. */
static bool read_huffman_tables(headers *h, segment s) {
    while (s.size > 17 && !(s.data[0] & ~0x11)) {
        size_t symbols = 0, code_space = 0;

        for (int length = 1; length <= 16; length++) {
            symbols += s.data[length];
            code_space += (size_t)s.data[length] << (16 - length);
        }
        if (!symbols || symbols > 256 || 17 + symbols > s.size || code_space > 1 << 16)
            return false;
        h->huffman_tables |= 1U << (4 * (s.data[0] >> 4) + (s.data[0] & 1));
        h->zeros_are_detail |= s.data[0] >> 4 && s.data[17];
        s.data += 17 + symbols;
        s.size -= 17 + symbols;
    }
    return !s.size;
}

/* The chunks have to be in order. */
static bool read_icc_chunk(headers *h, segment s) {
    if (s.size <= ICC_HEADER || s.data[12] != ++h->icc_chunks_read ||
        (h->icc_chunks && s.data[13] != h->icc_chunks))
        return false;
    h->icc_chunks = s.data[13];
    fwr_bytes_add(h->icc_profile, s.data + ICC_HEADER, s.size - ICC_HEADER);
    return true;
}

static bool read_segment(headers *h, segment s) {
    switch (s.marker) {
    case SOF0:
        return read_frame_header(h, s);
    case DHT:
        return read_huffman_tables(h, s);
    case DQT:
        return read_quantisation_tables(h, s);
    case DRI:
        h->restart_interval = s.size == 2 ? read_u16(s.data) : 0;
        return s.size == 2;
    case APP2:
        return !starts_with(s, "ICC_PROFILE") || read_icc_chunk(h, s);
    case APP14:
        return !starts_with(s, "Adobe") || h->components == 1 ||
               (s.size >= 12 && s.data[11] == ADOBE_YCBCR);
    case COM: /* by these FFmpeg knows limited range, and rows from the bottom up */
        return !starts_with(s, "CS=ITU601") && !starts_with(s, "Metasoft");
    default:
        return s.marker >= APP0 && s.marker <= APP15;
    }
}

/* It must have every component in order, and only tables that were defined. */
static bool check_scan_header(const headers *h, segment s) {
    if (!h->components || s.size != 4 + 2 * (size_t)h->components || s.data[0] != h->components ||
        h->quantisation_needed & ~h->quantisation_tables)
        return false;

    for (int i = 0; i < h->components; i++) {
        const int id = s.data[1 + 2 * i], tables = s.data[2 + 2 * i];

        if ((h->components > 1 && id != i + 1) || tables & ~0x11 ||
            !(h->huffman_tables & 1U << (tables >> 4)) ||
            !(h->huffman_tables & 0x10U << (tables & 1)))
            return false;
    }
    return true;
}

/* A sector that a disk has lost. With some tables a flat area looks the same. */
static bool has_zeroed_sector(const headers *h, const uint8_t *scan, size_t size) {
    static const uint8_t zeros[SECTOR / 2];

    for (size_t at = 0; h->zeros_are_detail && at + sizeof zeros <= size; at += sizeof zeros) {
        if (!scan[at] && !memcmp(scan + at, zeros, sizeof zeros))
            return true;
    }
    return false;
}

/* Hardware decodes a damaged scan without a word, so these checks are all that can tell. */
static bool is_scan_complete(const headers *h, const uint8_t *at, const uint8_t *end) {
    const int restarts = h->restart_interval ? (h->mcus - 1) / h->restart_interval : 0;
    const uint8_t *scan = at;

    for (int seen = 0; (at = memchr(at, PREFIX, (size_t)(end - at))) && ++at < end;) {
        if (*at == RST0 + seen % 8)
            seen++;
        else if (*at != 0 && *at != PREFIX)
            return *at == EOI && seen == restarts &&
                   !has_zeroed_sector(h, scan, (size_t)(at - scan));
    }
    return false;
}

bool fwr_jpeg_inspect(const uint8_t *file, size_t size, fwr_format *format,
                      fwr_bytes *icc_profile) {
    headers h = {.format = format, .icc_profile = icc_profile};

    if (size < 2 || memcmp(file, "\xff\xd8", 2) != 0)
        return false;

    for (size_t at = 2; at + 4 <= size && file[at] == PREFIX;) {
        const size_t length = (size_t)read_u16(file + at + 2);
        const segment s = {file[at + 1], file + at + 4, length - 2};

        at += 2 + length;
        if (length < 2 || at > size)
            return false;
        if (s.marker == SOS)
            return check_scan_header(&h, s) && h.icc_chunks_read == h.icc_chunks &&
                   is_scan_complete(&h, file + at, file + size);
        if (!read_segment(&h, s))
            return false;
    }
    return false;
}
