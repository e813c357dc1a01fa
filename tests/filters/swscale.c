/* Runs libswscale, the oracle for conversions and resizing, with the pictures' matrix, range and
 * siting. */
#include "picture.h"

#include <libavutil/frame.h>
#include <libavutil/opt.h>
#include <libswscale/swscale.h>

/* libswscale is given planar formats only: its paths for packed ones cut corners with chroma. */
static AVFrame *frame_like(const picture *p) {
    AVFrame *frame = av_frame_alloc();

    frame->width = p->width;
    frame->height = p->height;
    if (picture_is_rgb(p))
        frame->format = picture_channels(p) == 4 ? AV_PIX_FMT_GBRAP : AV_PIX_FMT_GBRP;
    else if (p->format == FWR_P010)
        frame->format = AV_PIX_FMT_YUV420P10;
    else if (picture_channels(p) == 4)
        frame->format = picture_shift_y(p, 1)   ? AV_PIX_FMT_YUVA420P
                        : picture_shift_x(p, 1) ? AV_PIX_FMT_YUVA422P
                                                : AV_PIX_FMT_YUVA444P;
    else if (picture_shift_x(p, 1))
        frame->format = picture_shift_y(p, 1) ? AV_PIX_FMT_YUV420P : AV_PIX_FMT_YUV422P;
    else
        frame->format = AV_PIX_FMT_YUV444P;
    assert_int_equal(av_frame_get_buffer(frame, 0), 0);
    return frame;
}

static uint8_t *row_of(const AVFrame *frame, const picture *p, int channel, int y) {
    const int plane = picture_is_rgb(p) && channel < 3 ? (channel + 2) % 3 : channel;

    return frame->data[plane] + y * frame->linesize[plane];
}

static AVFrame *frame_of(const picture *p) {
    AVFrame *frame = frame_like(p);

    for (int c = 0; c < FFMAX(picture_channels(p), 3); c++) {
        for (int y = 0; y < picture_rows(p, c); y++) {
            uint8_t *row = row_of(frame, p, c, y);

            for (int x = 0; x < picture_columns(p, c); x++) {
                const double value = c < picture_channels(p) ? picture_get(p, c, x, y) : 128;

                if (p->format == FWR_P010)
                    ((uint16_t *)row)[x] = (uint16_t)lround(value * 4);
                else
                    row[x] = (uint8_t)lround(value);
            }
        }
    }
    return frame;
}

static void describe(struct SwsContext *context, const char *side, const AVFrame *frame,
                     const picture *p) {
    const struct {
        const char *name;
        int64_t value;
    } options[] = {
        {"w", p->width},
        {"h", p->height},
        {"_format", frame->format},
        {"_range", !picture_is_rgb(p) && p->color.range == FWR_RANGE_FULL},
        {"_h_chr_pos", lround(256 * picture_sample_x(p, 1, 0))},
        {"_v_chr_pos", lround(256 * picture_sample_y(p, 1, 0))},
    };

    for (size_t i = 0; i < sizeof options / sizeof *options; i++)
        assert_int_equal(
            av_opt_set_int(context, test_text("%s%s", side, options[i].name), options[i].value, 0),
            0);
}

/* No test changes the matrix, so it is that of whichever side has one. */
static const int *coefficients(const picture *from, const picture *to) {
    const fwr_matrix matrix = picture_is_rgb(from) ? to->color.matrix : from->color.matrix;

    return sws_getCoefficients(matrix == FWR_BT709    ? SWS_CS_ITU709
                               : matrix == FWR_BT2020 ? SWS_CS_BT2020
                                                      : SWS_CS_ITU601);
}

picture picture_by_swscale(const picture *from, const picture *like) {
    picture to = picture_blank(like->format, like->width, like->height, like->color);
    AVFrame *input = frame_of(from), *output = frame_like(&to);
    struct SwsContext *context = sws_alloc_context();

    describe(context, "src", input, from);
    describe(context, "dst", output, &to);
    assert_int_equal(
        av_opt_set(context, "sws_flags", "bicubic+accurate_rnd+full_chroma_int+full_chroma_inp", 0),
        0);
    assert_true(sws_init_context(context, NULL, NULL) >= 0);
    sws_setColorspaceDetails(context, coefficients(from, &to), from->color.range == FWR_RANGE_FULL,
                             coefficients(from, &to), to.color.range == FWR_RANGE_FULL, 0, 1 << 16,
                             1 << 16);
    assert_int_equal(sws_scale(context, (const uint8_t *const *)input->data, input->linesize, 0,
                               from->height, output->data, output->linesize),
                     to.height);

    for (int c = 0; c < picture_channels(&to); c++) {
        for (int y = 0; y < picture_rows(&to, c); y++) {
            const uint8_t *row = row_of(output, &to, c, y);

            for (int x = 0; x < picture_columns(&to, c); x++)
                picture_set(&to, c, x, y,
                            to.format == FWR_P010 ? ((const uint16_t *)row)[x] / 4.0 : row[x]);
        }
    }
    sws_freeContext(context);
    av_frame_free(&input);
    av_frame_free(&output);
    return to;
}
