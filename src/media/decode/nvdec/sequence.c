/* Lets FFmpeg's software decoder parse the headers, and stops it where it asks for a buffer. */
#include "media/decode/nvdec/sequence.h"

#include "base/error.h"
#include "media/ffmpeg/log.h"
#include "media/ffmpeg/nal.h"

#include <libavutil/intreadwrite.h>
#include <libavutil/mastering_display_metadata.h>

enum {
    SEI_MASTERING_DISPLAY = 137,
    SEI_CONTENT_LIGHT_LEVEL = 144,
    CHROMATICITY_UNIT = 50000,
    LUMINANCE_UNIT = 10000,
};

typedef struct probe {
    fwr_log log; /* first, so that the codec's `opaque` leads here */
    AVFrame *frame;
} probe;

static int take_properties(AVCodecContext *codec, AVFrame *wanted, int flags) {
    AVFrame *frame = ((probe *)codec->opaque)->frame;
    (void)flags;

    frame->format = wanted->format;
    frame->width = codec->width;
    frame->height = codec->height;
    frame->sample_aspect_ratio = wanted->sample_aspect_ratio;
    frame->color_range = wanted->color_range;
    frame->color_primaries = wanted->color_primaries;
    frame->color_trc = wanted->color_trc;
    frame->colorspace = wanted->colorspace;
    frame->chroma_location = wanted->chroma_location;
    return AVERROR_EXIT;
}

static AVRational chromaticity(const uint8_t *bytes) {
    return (AVRational){AV_RB16(bytes), CHROMATICITY_UNIT};
}

/* FFmpeg exports these only once it has a buffer. The SEI lists green, blue and red. */
static fwr_status add_hdr_metadata(const fwr_nal_syntax *syntax, const fwr_bytes *annex_b,
                                   AVFrame *frame) {
    uint8_t sei[24];

    if (fwr_nal_find_sei(syntax, annex_b, SEI_MASTERING_DISPLAY, sei, sizeof sei)) {
        AVMasteringDisplayMetadata *display = av_mastering_display_metadata_create_side_data(frame);

        if (!display)
            return fwr_out_of_memory();
        for (ptrdiff_t axis = 0; axis < 2; axis++) {
            for (ptrdiff_t c = 0; c < 3; c++)
                display->display_primaries[c][axis] =
                    chromaticity(sei + (c + 2) % 3 * 4 + 2 * axis);
            display->white_point[axis] = chromaticity(sei + 12 + 2 * axis);
        }
        display->max_luminance = (AVRational){(int)AV_RB32(sei + 16), LUMINANCE_UNIT};
        display->min_luminance = (AVRational){(int)AV_RB32(sei + 20), LUMINANCE_UNIT};
        display->has_primaries = display->has_luminance = 1;
    }
    if (fwr_nal_find_sei(syntax, annex_b, SEI_CONTENT_LIGHT_LEVEL, sei, 4)) {
        AVContentLightMetadata *light = av_content_light_metadata_create_side_data(frame);

        if (!light)
            return fwr_out_of_memory();
        light->MaxCLL = AV_RB16(sei);
        light->MaxFALL = AV_RB16(sei + 2);
    }
    return FWR_OK;
}

fwr_status fwr_sequence_describe(const AVCodecParameters *codecpar, const AVPacket *packet,
                                 const fwr_bytes *annex_b, AVFrame *frame) {
    const AVCodec *decoder = avcodec_find_decoder(codecpar->codec_id);
    const fwr_nal_syntax syntax = fwr_nal_syntax_of(codecpar);
    AVCodecContext *codec = avcodec_alloc_context3(decoder);
    probe p = {.frame = frame};

    if (codec && avcodec_parameters_to_context(codec, codecpar) >= 0) {
        fwr_av_attach_log(codec, &p.log);
        codec->thread_count = 1;
        codec->get_buffer2 = take_properties;
        if (avcodec_open2(codec, decoder, NULL) >= 0)
            avcodec_send_packet(codec, packet);
    }
    avcodec_free_context(&codec);
    fwr_av_clear_error();

    if (!frame->width)
        return fwr_fail(FWR_ERR_UNSUPPORTED, "FFmpeg cannot parse its headers");
    return add_hdr_metadata(&syntax, annex_b, frame);
}
