/* Every pixel format of FFmpeg's, at odd sizes, from a decoded frame to RGB on the device. */
#include "picture.h"

#include "media/decode/frame_copy.h"
#include "media/ffmpeg/pixfmt.h"

#include <libavutil/intfloat.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>

#include <math.h>
#include <string.h>

enum {
    TOLERANCE = 4 /* codes of 8 bits; chroma is interpolated differently */
};

/* Slow ramps, which differ between the components. */
static double level_of(int c, int x, int y) {
    return 0.35 + 0.09 * c + (c % 2 ? 0.0015 * x - 0.001 * y : 0.002 * y - 0.001 * x);
}

/* `level` is from 0.125 to 1. */
static uint32_t code_of(const AVPixFmtDescriptor *desc, int c, double level) {
    const uint32_t single = av_float2int((float)level);

    if (!(desc->flags & AV_PIX_FMT_FLAG_FLOAT))
        return (uint32_t)llround(level * (exp2(desc->comp[c].depth) - 1));
    return desc->comp[c].depth == 32 ? single : (single >> 13) - ((127 - 15) << 10);
}

static AVFrame *frame_in(enum AVPixelFormat pixel, int width, int height) {
    const AVPixFmtDescriptor *desc = av_pix_fmt_desc_get(pixel);
    AVFrame *frame = av_frame_alloc();

    frame->format = pixel;
    frame->width = width;
    frame->height = height;
    assert_int_equal(av_frame_get_buffer(frame, 0), 0);
    memset(frame->buf[0]->data, 0, frame->buf[0]->size);

    if (desc->flags & AV_PIX_FMT_FLAG_BAYER) {
        memset(frame->buf[0]->data, 120, frame->buf[0]->size);
        return frame;
    }
    for (uint32_t i = 0; desc->flags & AV_PIX_FMT_FLAG_PAL && i < 256; i++)
        ((uint32_t *)frame->data[1])[i] = (255 - i) << 24 | i << 16 | i / 2 << 8 | 40;

    for (int c = 0; c < desc->nb_components; c++) {
        const int shift_x = c == 1 || c == 2 ? desc->log2_chroma_w : 0;
        const int shift_y = c == 1 || c == 2 ? desc->log2_chroma_h : 0;

        for (int y = 0; y < AV_CEIL_RSHIFT(height, shift_y); y++) {
            for (int x = 0; x < AV_CEIL_RSHIFT(width, shift_x); x++) {
                const uint32_t code = code_of(desc, c, level_of(c, x << shift_x, y << shift_y));

                /* Its descriptor misplaces the luma of U Y Y V Y Y. */
                if (pixel == AV_PIX_FMT_UYYVYY411 && c == 0)
                    frame->data[0][y * frame->linesize[0] + x / 2 * 3 + 1 + x % 2] = (uint8_t)code;
                else
                    av_write_image_line2(&code, frame->data, frame->linesize, desc, x, y, c, 1,
                                         sizeof code);
            }
        }
    }
    return frame;
}

static picture by_ffmpeg(const AVFrame *frame) {
    picture p = picture_blank(FWR_RGBA, frame->width, frame->height, (fwr_color){0});
    AVFrame *rgba = frame_in(AV_PIX_FMT_RGBA, p.width, p.height);
    struct SwsContext *context =
        sws_getContext(p.width, p.height, frame->format, p.width, p.height, AV_PIX_FMT_RGBA,
                       SWS_BILINEAR | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT, NULL, NULL, NULL);

    assert_non_null(context);

    /* Grey is full range, which swscale forgets for floats. */
    if (av_pix_fmt_desc_get(frame->format)->nb_components <= 2)
        sws_setColorspaceDetails(context, sws_getCoefficients(SWS_CS_DEFAULT), 1,
                                 sws_getCoefficients(SWS_CS_DEFAULT), 1, 0, 1 << 16, 1 << 16);
    assert_true(sws_scale(context, (const uint8_t *const *)frame->data, frame->linesize, 0,
                          p.height, rgba->data, rgba->linesize) >= 0);
    for (int y = 0; y < p.height; y++)
        memcpy(p.data + 4 * y * p.width, rgba->data[0] + y * rgba->linesize[0],
               4 * (size_t)p.width);
    sws_freeContext(context);
    av_frame_free(&rgba);
    return p;
}

/* What a decoder's port gives for the frame. */
static picture as_decoded(const AVFrame *frame) {
    fwr_input_log log = {.name = av_get_pix_fmt_name(frame->format)};
    fwr_decode_counts counts = {0};
    fwr_frame_copier copier = {0};
    fwr_format format;
    fwr_pool pool;

    assert_ok(fwr_frame_copier_format(frame, &format));

    picture p = picture_blank(format.pixel, format.width, format.height, format.color);
    assert_ok(fwr_pool_adopt(&pool, &format, &(fwr_image){.data = {p.data}}, 1));
    assert_ok(fwr_frame_copier_open(&copier, (fwr_decode_context){&log, &counts},
                                    reference_device(), &pool));
    assert_ok(fwr_frame_copier_copy(&copier, frame, NULL, &pool.frames[0].image));
    fwr_frame_copier_close(&copier);
    fwr_pool_destroy(&pool);
    return p;
}

static bool is_bayer(enum AVPixelFormat pixel) {
    return av_pix_fmt_desc_get(pixel)->flags & AV_PIX_FMT_FLAG_BAYER;
}

static bool agrees_with_ffmpeg(enum AVPixelFormat pixel, int width, int height) {
    AVFrame *frame = frame_in(pixel, width, height);
    picture decoded = as_decoded(frame), expected = by_ffmpeg(frame);
    picture got = picture_filter(&decoded, (filter){CONVERT, .format = FWR_RGBA});
    const int bits = av_pix_fmt_desc_get(pixel)->comp[1].depth;
    /* swscale widens RGB of 4 bits or fewer by a shift, so its white is up to a step short. */
    const int tolerance = bits && bits <= 4 && !is_bayer(pixel) ? 256 >> bits : TOLERANCE;
    size_t i = 0;

    while (i < got.size && abs(got.data[i] - expected.data[i]) <= tolerance)
        i++;
    if (i < got.size)
        print_error("%dx%d %s: channel %zu at %zu,%zu is %d, not %d\n", width, height,
                    av_get_pix_fmt_name(pixel), i % 4, i / 4 % width, i / 4 / width, got.data[i],
                    expected.data[i]);
    av_frame_free(&frame);
    picture_free(&decoded);
    picture_free(&expected);
    picture_free(&got);
    return i == got.size;
}

static void every_format_gives_the_picture_that_ffmpeg_gives(void **state) {
    int tried = 0, wrong = 0;
    (void)state;

    for (const AVPixFmtDescriptor *desc = NULL; (desc = av_pix_fmt_desc_next(desc));) {
        const enum AVPixelFormat pixel = av_pix_fmt_desc_get_id(desc);
        const bool mosaic = is_bayer(pixel); /* of whole 2x2 cells */

        if (!sws_isSupportedInput(pixel))
            continue;
        wrong += !agrees_with_ffmpeg(pixel, 65 + mosaic, 33 + mosaic);
        wrong += !agrees_with_ffmpeg(pixel, 19 + mosaic, 6);
        tried++;
    }
    assert_true(tried > 150);
    assert_int_equal(wrong, 0);
}

static void no_format_loses_depth_chroma_or_alpha_in_the_decoder(void **state) {
    (void)state;

    for (const AVPixFmtDescriptor *desc = NULL; (desc = av_pix_fmt_desc_next(desc));) {
        if (desc->flags & AV_PIX_FMT_FLAG_HWACCEL)
            continue;

        const fwr_pixel_layout *layout =
            fwr_layout_of(fwr_pixel_nearest(av_pix_fmt_desc_get_id(desc)));
        if (layout->bits < FFMIN(desc->comp[0].depth, 16) ||
            layout->chroma_shift_x > desc->log2_chroma_w ||
            layout->chroma_shift_y > desc->log2_chroma_h ||
            layout->alpha != !!(desc->flags & AV_PIX_FMT_FLAG_ALPHA))
            fail_msg("%s is decoded to %s", desc->name, layout->name);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_gives_the_picture_that_ffmpeg_gives),
        cmocka_unit_test(no_format_loses_depth_chroma_or_alpha_in_the_decoder),
    };

    reference_device();
    av_log_set_level(AV_LOG_ERROR);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
