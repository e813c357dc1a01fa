/* Repacks a component at a time: a run of it is read into words, requantised, and written. */
#include "media/ffmpeg/repack.h"

#include "base/arith.h"
#include "media/ffmpeg/pixfmt.h"

#include <libavutil/intreadwrite.h>
#include <libavutil/pixdesc.h>

enum {
    RUN = 1024, /* samples */
    BAND = 32   /* rows of a slice */
};

typedef struct repacking {
    const AVFrame *from, *to;
    bool full_range;
} repacking;

static bool is_integer_samples(enum AVPixelFormat pixel) {
    const AVPixFmtDescriptor *desc = av_pix_fmt_desc_get(pixel);
    const uint64_t others = AV_PIX_FMT_FLAG_PAL | AV_PIX_FMT_FLAG_BITSTREAM |
                            AV_PIX_FMT_FLAG_HWACCEL | AV_PIX_FMT_FLAG_BAYER | AV_PIX_FMT_FLAG_FLOAT;

    /* FFmpeg 5.1 describes the bits of RGB8 wrongly. The luma of UYYVYY411 has no constant step. */
    return desc && !(desc->flags & others) && pixel != AV_PIX_FMT_RGB8 &&
           pixel != AV_PIX_FMT_UYYVYY411 && desc->comp[0].depth <= 16 &&
           fwr_av_is_rgb(pixel) == !!(desc->flags & AV_PIX_FMT_FLAG_RGB);
}

/* Whether each sample has a byte or a 16-bit word to itself. */
static bool has_whole_samples(const AVPixFmtDescriptor *desc) {
    for (int c = 0; c < desc->nb_components; c++) {
        const AVComponentDescriptor *comp = &desc->comp[c];

        if (comp->depth < 8 || (comp->depth > 8 && comp->offset % 2))
            return false;
    }
    return true;
}

bool fwr_repack_supports(enum AVPixelFormat from, enum AVPixelFormat to) {
    if (!is_integer_samples(from) || !is_integer_samples(to))
        return false;

    const AVPixFmtDescriptor *in = av_pix_fmt_desc_get(from), *out = av_pix_fmt_desc_get(to);
    if (!has_whole_samples(out))
        return false;
    if (in->nb_components <= 2)
        return out->nb_components <= 2 || fwr_av_is_rgb(to);
    return out->nb_components > 2 && fwr_av_is_rgb(from) == fwr_av_is_rgb(to) &&
           in->log2_chroma_w == out->log2_chroma_w && in->log2_chroma_h == out->log2_chroma_h;
}

static uint8_t *address_of(const AVFrame *frame, const AVComponentDescriptor *comp, int x, int y) {
    return frame->data[comp->plane] + (ptrdiff_t)y * frame->linesize[comp->plane] + x * comp->step +
           comp->offset;
}

static void read_run(const AVFrame *frame, int c, int x, int y, int count, uint16_t *restrict run) {
    const AVPixFmtDescriptor *desc = av_pix_fmt_desc_get(frame->format);
    const AVComponentDescriptor comp = desc->comp[c];
    const uint8_t *from = address_of(frame, &comp, x, y);
    const int max = (1 << comp.depth) - 1;

    if (!has_whole_samples(desc) || desc->flags & AV_PIX_FMT_FLAG_BE) {
        av_read_image_line2(run, (const uint8_t **)frame->data, frame->linesize, desc, x, y, c,
                            count, 0, sizeof *run);
    } else if (comp.depth == 8) {
        for (int i = 0; i < count; i++)
            run[i] = from[i * comp.step];
    } else if (comp.step == 2 && !comp.shift) {
        /* A lossy decoder may overshoot. */
        for (int i = 0; i < count; i++)
            run[i] = (uint16_t)FWR_MIN(AV_RL16(from + 2 * i), max);
    } else {
        for (int i = 0; i < count; i++)
            run[i] = (uint16_t)(AV_RL16(from + i * comp.step) >> comp.shift & max);
    }
}

static void write_run(const AVFrame *frame, int c, int x, int y, int count,
                      const uint16_t *restrict run) {
    const AVPixFmtDescriptor *desc = av_pix_fmt_desc_get(frame->format);
    const AVComponentDescriptor comp = desc->comp[c];
    uint8_t *to = address_of(frame, &comp, x, y);

    if (comp.depth == 8) {
        for (int i = 0; i < count; i++)
            to[i * comp.step] = (uint8_t)run[i];
    } else if (desc->flags & AV_PIX_FMT_FLAG_BE) {
        for (int i = 0; i < count; i++)
            AV_WB16(to + i * comp.step, (uint16_t)(run[i] << comp.shift));
    } else if (comp.step == 2) {
        for (int i = 0; i < count; i++)
            AV_WL16(to + 2 * i, (uint16_t)(run[i] << comp.shift));
    } else {
        for (int i = 0; i < count; i++)
            AV_WL16(to + i * comp.step, (uint16_t)(run[i] << comp.shift));
    }
}

/* As H.273 defines: limited range scales by a power of two, and full range so that the largest
 * codes correspond. Chroma scales about its middle. */
static void requantise(uint16_t *run, int count, int from, int to, bool full_range, bool chroma) {
    const int max = (1 << to) - 1;
    const float scale =
        full_range ? (float)max / (float)((1 << from) - 1) : (float)(1 << to) / (float)(1 << from);
    const float zero = chroma ? (float)(1 << (from - 1)) : 0;
    const float bias = (chroma ? (float)(1 << (to - 1)) : 0) + 0.5F;

    for (int i = 0; i < count; i++) {
        const int code = (int)(((float)run[i] - zero) * scale + bias);

        run[i] = (uint16_t)FWR_CLAMP(code, 0, max);
    }
}

static bool is_alpha(const AVPixFmtDescriptor *desc, int c) {
    return desc->flags & AV_PIX_FMT_FLAG_ALPHA && c == desc->nb_components - 1;
}

static void repack_component(const repacking *r, int c, int band) {
    const AVPixFmtDescriptor *in = av_pix_fmt_desc_get(r->from->format),
                             *out = av_pix_fmt_desc_get(r->to->format);
    const bool alpha = is_alpha(out, c), rgb = out->flags & AV_PIX_FMT_FLAG_RGB;
    const bool chroma = c && !alpha && !rgb;
    const int source = alpha ? in->nb_components - 1 : in->nb_components <= 2 ? 0 : c;
    const bool opaque = alpha && !is_alpha(in, source);
    const int from_depth = in->comp[source].depth, to_depth = out->comp[c].depth;
    const int width = AV_CEIL_RSHIFT(r->to->width, chroma ? out->log2_chroma_w : 0);
    const int height = AV_CEIL_RSHIFT(r->to->height, chroma ? out->log2_chroma_h : 0);
    uint16_t run[RUN];

    for (int i = 0; opaque && i < RUN; i++)
        run[i] = (uint16_t)((1 << to_depth) - 1);

    for (int y = band * BAND; y < FWR_MIN((band + 1) * BAND, height); y++) {
        for (int x = 0; x < width; x += RUN) {
            const int count = FWR_MIN(RUN, width - x);

            if (!opaque)
                read_run(r->from, source, x, y, count, run);
            if (!opaque && from_depth != to_depth)
                requantise(run, count, from_depth, to_depth, r->full_range || alpha || rgb, chroma);
            write_run(r->to, c, x, y, count, run);
        }
    }
}

static void repack_band(void *context, int band, int worker) {
    const repacking *r = context;
    (void)worker;

    for (int c = 0; c < av_pix_fmt_desc_get(r->to->format)->nb_components; c++)
        repack_component(r, c, band);
}

void fwr_repack(fwr_thread_pool *pool, const AVFrame *from, const AVFrame *to, bool full_range) {
    repacking r = {from, to, full_range};

    fwr_parallel_for(pool, FWR_DIV_UP(to->height, BAND), repack_band, &r);
}
