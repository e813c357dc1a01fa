/* Walks the NAL units of a packet. The numbers are those of ITU-T H.264 and H.265, clause 7.4. */
#include "media/ffmpeg/nal.h"

#include "base/arith.h"

#include <libavutil/adler32.h>
#include <libavutil/intreadwrite.h>

#include <string.h>

enum {
    H264_SLICE = 1,
    H264_IDR = 5,
    H264_SEI = 6,
    H264_SPS = 7,
    H264_PPS = 8,
    SEI_RECOVERY_POINT = 6,

    HEVC_LAST_NON_REFERENCE = 14, /* and the even types below it */
    HEVC_FIRST_IRAP = 16,
    HEVC_LAST_IRAP = 21,
    HEVC_VPS = 32,
    HEVC_SPS = 33,
    HEVC_PPS = 34,
    HEVC_PREFIX_SEI = 39,
    HEVC_UNKNOWN_TEMPORAL_ID = 7, /* above every temporal id */
    AVCC_HEADER = 5,
    HVCC_HEADER = 23,
    SLICE_PREFIX_BYTES = 4, /* bytes of a slice that are looked at */
};

typedef struct span {
    const uint8_t *data;
    size_t size;
} span;

static void skip(span *s, size_t count) {
    count = FWR_MIN(count, s->size);
    s->data += count;
    s->size -= count;
}

static size_t before_start_code(span s) {
    const uint8_t *found = memmem(s.data, s.size, "\0\0\1", 3);

    return found ? (size_t)(found - s.data) : s.size;
}

static bool is_slice(const fwr_nal_syntax *syntax, uint8_t header) {
    return syntax->hevc ? (header >> 1 & 63) < HEVC_VPS : (header & 31) <= H264_IDR;
}

/* Takes the next unit off `rest`. Nothing after a slice is read, so its end is not searched for. */
static span next_unit(const fwr_nal_syntax *syntax, span *rest) {
    size_t size = 0;

    if (syntax->length_bytes) {
        for (int i = 0; i < syntax->length_bytes && rest->size; i++, skip(rest, 1))
            size = size << 8 | rest->data[0];
    } else {
        skip(rest, before_start_code(*rest) + 3);
        size = rest->size && is_slice(syntax, rest->data[0]) ? SLICE_PREFIX_BYTES
                                                             : before_start_code(*rest);
    }

    span unit = {rest->data, FWR_MIN(size, rest->size)};
    skip(rest, size);
    while (unit.size > SLICE_PREFIX_BYTES && !unit.data[unit.size - 1])
        unit.size--;
    return unit;
}

static size_t sei_number(span *s) {
    size_t value = 0;

    for (uint8_t byte = 255; byte == 255 && s->size; skip(s, 1)) {
        byte = s->data[0];
        value += byte;
    }
    return value;
}

static bool is_exact_recovery_point(span sei) {
    for (skip(&sei, 1); sei.size > 2;) {
        const size_t type = sei_number(&sei);
        const size_t size = sei_number(&sei);

        /* The two bits say that recovery_frame_cnt is 0, and exact_match_flag 1. */
        if (type == SEI_RECOVERY_POINT)
            return sei.size && sei.data[0] >> 6 == 3;
        skip(&sei, size);
    }
    return false;
}

static fwr_nal_info inspect_h264(const fwr_nal_syntax *syntax, span rest) {
    fwr_nal_info info = {0};
    bool parameters = false;
    bool recovers = false;

    while (rest.size) {
        const span unit = next_unit(syntax, &rest);
        const int type = unit.size ? unit.data[0] & 31 : 0;

        if (type >= H264_SLICE && type <= H264_IDR) {
            info.idr = type == H264_IDR;
            info.random_access = info.idr || recovers;
            info.droppable = !(unit.data[0] & 0x60) && !parameters;
            break;
        }
        if (type == H264_SPS)
            info.sps_checksum = av_adler32_update(1, unit.data, unit.size);
        parameters |= type == H264_SPS || type == H264_PPS;
        recovers |= type == H264_SEI && is_exact_recovery_point(unit);
    }
    return info;
}

static fwr_nal_info inspect_hevc(const fwr_nal_syntax *syntax, span rest) {
    fwr_nal_info info = {0};
    bool parameters = false;

    while (rest.size) {
        const span unit = next_unit(syntax, &rest);

        if (unit.size < 2)
            continue;

        const int type = unit.data[0] >> 1 & 63;
        if (type < HEVC_VPS) {
            info.random_access = type >= HEVC_FIRST_IRAP && type <= HEVC_LAST_IRAP;
            info.droppable = type <= HEVC_LAST_NON_REFERENCE && type % 2 == 0 && !parameters &&
                             (unit.data[1] & 7) - 1 == syntax->max_temporal_id;
            break;
        }
        parameters |= type <= HEVC_PPS;
    }
    return info;
}

fwr_nal_info fwr_nal_inspect(const fwr_nal_syntax *syntax, const uint8_t *data, size_t size) {
    const span packet = {data, size};

    if (syntax->h264)
        return inspect_h264(syntax, packet);
    return syntax->hevc ? inspect_hevc(syntax, packet) : (fwr_nal_info){0};
}

static void read_max_temporal_id(fwr_nal_syntax *syntax, span unit) {
    if (unit.size > 2 && (unit.data[0] >> 1 & 63) == HEVC_SPS)
        syntax->max_temporal_id = unit.data[2] >> 1 & 7;
}

/* An hvcC record ends in arrays of units, each with a type and a count. */
static void read_hvcc(fwr_nal_syntax *syntax, span rest) {
    const fwr_nal_syntax in_array = {.hevc = true, .length_bytes = 2};

    syntax->length_bytes = (rest.data[HVCC_HEADER - 2] & 3) + 1;
    for (skip(&rest, HVCC_HEADER); rest.size > 3;) {
        int count = AV_RB16(rest.data + 1);

        for (skip(&rest, 3); count > 0 && rest.size; count--)
            read_max_temporal_id(syntax, next_unit(&in_array, &rest));
    }
}

fwr_nal_syntax fwr_nal_syntax_of(const AVCodecParameters *video) {
    fwr_nal_syntax syntax = {.h264 = video->codec_id == AV_CODEC_ID_H264,
                             .hevc = video->codec_id == AV_CODEC_ID_HEVC,
                             .max_temporal_id = HEVC_UNKNOWN_TEMPORAL_ID};
    span extra = {video->extradata, (size_t)video->extradata_size};

    if (syntax.h264 && extra.size > 4 && extra.data[0] == 1) {
        syntax.length_bytes = (extra.data[4] & 3) + 1;
    } else if (syntax.hevc && extra.size >= HVCC_HEADER && AV_RB24(extra.data) > 1) {
        read_hvcc(&syntax, extra);
    } else if (syntax.hevc) {
        while (extra.size)
            read_max_temporal_id(&syntax, next_unit(&syntax, &extra));
    }
    return syntax;
}

static void add_unit(span unit, fwr_bytes *annex_b) {
    if (unit.size) {
        fwr_bytes_add(annex_b, "\0\0\0\1", 4);
        fwr_bytes_add(annex_b, unit.data, unit.size);
    }
}

static void add_array(bool hevc, int count, span *rest, fwr_bytes *annex_b) {
    const fwr_nal_syntax in_array = {.hevc = hevc, .length_bytes = 2};

    for (; count > 0 && rest->size; count--)
        add_unit(next_unit(&in_array, rest), annex_b);
}

/* An avcC record has an array of SPSs and one of PPSs, each after a byte that counts them. */
void fwr_nal_add_parameter_sets(const AVCodecParameters *video, fwr_bytes *annex_b) {
    const fwr_nal_syntax syntax = fwr_nal_syntax_of(video);
    span rest = {video->extradata, (size_t)video->extradata_size};

    if (!syntax.length_bytes) {
        fwr_nal_add_annex_b(&syntax, rest.data, rest.size, annex_b);
        return;
    }
    skip(&rest, syntax.hevc ? HVCC_HEADER : AVCC_HEADER);
    for (int i = 0; syntax.h264 && i < 2 && rest.size; i++) {
        const int count = i ? rest.data[0] : rest.data[0] & 31;

        skip(&rest, 1);
        add_array(false, count, &rest, annex_b);
    }
    while (syntax.hevc && rest.size > 3) {
        const int count = AV_RB16(rest.data + 1);

        skip(&rest, 3);
        add_array(true, count, &rest, annex_b);
    }
}

void fwr_nal_add_annex_b(const fwr_nal_syntax *syntax, const uint8_t *data, size_t size,
                         fwr_bytes *annex_b) {
    if (!syntax->length_bytes && size)
        fwr_bytes_add(annex_b, data, size);
    for (span rest = {data, size}; syntax->length_bytes && rest.size;)
        add_unit(next_unit(syntax, &rest), annex_b);
}

static void add_unescaped(span unit, fwr_bytes *unescaped) {
    for (size_t i = 0; i < unit.size; i++) {
        if (i < 2 || unit.data[i] != 3 || unit.data[i - 1] || unit.data[i - 2])
            fwr_bytes_add(unescaped, unit.data + i, 1);
    }
}

/* Of Annex B. Empty if no more of that type precede the slices. */
static span next_of_type(const fwr_nal_syntax *syntax, span *rest, int type) {
    const fwr_nal_syntax start_codes = {.h264 = syntax->h264, .hevc = syntax->hevc};

    while (rest->size) {
        const span unit = next_unit(&start_codes, rest);

        if (!unit.size)
            continue;
        if (is_slice(syntax, unit.data[0]))
            break;
        if (type == (syntax->hevc ? unit.data[0] >> 1 & 63 : unit.data[0] & 31))
            return unit;
    }
    return (span){0};
}

bool fwr_nal_next_sps(const fwr_nal_syntax *syntax, const fwr_bytes *annex_b, size_t *offset,
                      fwr_bytes *sps) {
    if (*offset >= annex_b->size)
        return false;

    span rest = {(const uint8_t *)annex_b->data + *offset, annex_b->size - *offset};
    const span unit = next_of_type(syntax, &rest, syntax->hevc ? HEVC_SPS : H264_SPS);

    *offset = annex_b->size - rest.size;
    sps->size = 0;
    add_unescaped(unit, sps);
    return unit.size;
}

static bool find_in_sei(span unit, size_t wanted, uint8_t *payload, size_t size) {
    fwr_bytes unescaped = {0};
    bool found = false;

    add_unescaped(unit, &unescaped);
    for (span sei = {(const uint8_t *)unescaped.data, unescaped.size}; !found && sei.size > 2;) {
        const size_t type = sei_number(&sei);
        const size_t length = sei_number(&sei);

        found = type == wanted && FWR_MIN(length, sei.size) >= size;
        if (found)
            memcpy(payload, sei.data, size);
        skip(&sei, length);
    }
    fwr_bytes_free(&unescaped);
    return found;
}

bool fwr_nal_find_sei(const fwr_nal_syntax *syntax, const fwr_bytes *annex_b, size_t type,
                      uint8_t *payload, size_t size) {
    const int sei = syntax->hevc ? HEVC_PREFIX_SEI : H264_SEI;
    span rest = {(const uint8_t *)annex_b->data, annex_b->size};

    for (span unit; (unit = next_of_type(syntax, &rest, sei)).size;) {
        skip(&unit, syntax->hevc ? 2 : 1);
        if (find_in_sei(unit, type, payload, size))
            return true;
    }
    return false;
}
