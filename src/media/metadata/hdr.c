/* Converts between fwr_hdr_metadata and FFmpeg's mastering display and content light level. */
#include "media/metadata/hdr.h"

#include "base/error.h"
#include "media/ffmpeg/compat.h"

#include <libavutil/mastering_display_metadata.h>
#include <libavutil/opt.h>

#include <math.h>
#include <stdio.h>

typedef AVMasteringDisplayMetadata av_display;
typedef AVContentLightMetadata av_light;

/* 0, for unknown, if it is out of range. */
static int in_units(AVRational value, int unit, int limit) {
    const double units = av_q2d(value) * unit;

    return units >= 0 && units <= limit ? (int)lround(units) : 0;
}

/* Either may be NULL. */
static void read_side_data(fwr_hdr_metadata *hdr, const av_display *display,
                           const av_light *light) {
    for (int i = 0; display && display->has_primaries && i < 2; i++) {
        for (int c = 0; c < 3; c++)
            hdr->primaries[c][i] =
                in_units(display->display_primaries[c][i], FWR_CHROMATICITY_UNIT, UINT16_MAX);
        hdr->white_point[i] = in_units(display->white_point[i], FWR_CHROMATICITY_UNIT, UINT16_MAX);
    }
    if (display && display->has_luminance) {
        hdr->max_luminance = in_units(display->max_luminance, FWR_LUMINANCE_UNIT, INT_MAX);
        hdr->min_luminance = in_units(display->min_luminance, FWR_LUMINANCE_UNIT, INT_MAX);
    }
    if (light && (light->MaxCLL || light->MaxFALL)) {
        hdr->max_cll = light->MaxCLL <= UINT16_MAX ? (int)light->MaxCLL : 0;
        hdr->max_fall = light->MaxFALL <= UINT16_MAX ? (int)light->MaxFALL : 0;
    }
}

void fwr_hdr_read_stream(fwr_hdr_metadata *hdr, const AVStream *stream) {
    read_side_data(
        hdr, fwr_av_side_data(stream, AV_PKT_DATA_MASTERING_DISPLAY_METADATA, sizeof(av_display)),
        fwr_av_side_data(stream, AV_PKT_DATA_CONTENT_LIGHT_LEVEL, sizeof(av_light)));
}

static const void *side_data_of(const AVFrame *frame, enum AVFrameSideDataType type, size_t size) {
    const AVFrameSideData *found = av_frame_get_side_data(frame, type);

    return found && found->size >= size ? found->data : NULL;
}

void fwr_hdr_read_frame(fwr_hdr_metadata *hdr, const AVFrame *frame) {
    read_side_data(
        hdr, side_data_of(frame, AV_FRAME_DATA_MASTERING_DISPLAY_METADATA, sizeof(av_display)),
        side_data_of(frame, AV_FRAME_DATA_CONTENT_LIGHT_LEVEL, sizeof(av_light)));
}

static bool has_display(const fwr_hdr_metadata *hdr) {
    return hdr->white_point[0] || hdr->max_luminance;
}

static bool has_light(const fwr_hdr_metadata *hdr) {
    return hdr->max_cll || hdr->max_fall;
}

static av_display display_of(const fwr_hdr_metadata *hdr) {
    av_display display = {.min_luminance = {hdr->min_luminance, FWR_LUMINANCE_UNIT},
                          .max_luminance = {hdr->max_luminance, FWR_LUMINANCE_UNIT},
                          .has_primaries = hdr->white_point[0] != 0,
                          .has_luminance = hdr->max_luminance != 0};

    for (int i = 0; i < 2; i++) {
        for (int c = 0; c < 3; c++)
            display.display_primaries[c][i] =
                (AVRational){hdr->primaries[c][i], FWR_CHROMATICITY_UNIT};
        display.white_point[i] = (AVRational){hdr->white_point[i], FWR_CHROMATICITY_UNIT};
    }
    return display;
}

static av_light light_of(const fwr_hdr_metadata *hdr) {
    return (av_light){.MaxCLL = (unsigned)hdr->max_cll, .MaxFALL = (unsigned)hdr->max_fall};
}

fwr_status fwr_hdr_write_stream(const fwr_hdr_metadata *hdr, AVStream *stream) {
    const av_display display = display_of(hdr);
    const av_light light = light_of(hdr);

    if ((has_display(hdr) && !fwr_av_add_side_data(stream, AV_PKT_DATA_MASTERING_DISPLAY_METADATA,
                                                   &display, sizeof display)) ||
        (has_light(hdr) &&
         !fwr_av_add_side_data(stream, AV_PKT_DATA_CONTENT_LIGHT_LEVEL, &light, sizeof light)))
        return fwr_out_of_memory();
    return FWR_OK;
}

/* To the frame, or else to the encoder. */
static fwr_status add_side_data(AVFrame *frame, AVCodecContext *codec,
                                enum AVFrameSideDataType type, const void *data, size_t size) {
    AVFrameSideData *entry;

    if (frame) {
        entry = av_frame_new_side_data(frame, type, size);
    } else {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(61, 3, 100)
        entry = av_frame_side_data_new(&codec->decoded_side_data, &codec->nb_decoded_side_data,
                                       type, size, 0);
#else
        (void)codec; /* encoders take side data since FFmpeg 7.0 */
        return FWR_OK;
#endif
    }
    if (!entry)
        return fwr_out_of_memory();
    memcpy(entry->data, data, size);
    return FWR_OK;
}

static fwr_status write_side_data(const fwr_hdr_metadata *hdr, AVFrame *frame,
                                  AVCodecContext *codec) {
    const av_display display = display_of(hdr);
    const av_light light = light_of(hdr);

    if (has_display(hdr))
        FWR_TRY(add_side_data(frame, codec, AV_FRAME_DATA_MASTERING_DISPLAY_METADATA, &display,
                              sizeof display));
    if (has_light(hdr))
        FWR_TRY(
            add_side_data(frame, codec, AV_FRAME_DATA_CONTENT_LIGHT_LEVEL, &light, sizeof light));
    return FWR_OK;
}

fwr_status fwr_hdr_write_frame(const fwr_hdr_metadata *hdr, AVFrame *frame) {
    return write_side_data(hdr, frame, NULL);
}

/* These reach x265 with every release of FFmpeg. */
static fwr_status set_x265_params(const fwr_hdr_metadata *hdr, AVCodecContext *codec) {
    const int(*xy)[2] = hdr->primaries;
    char display[160], light[32];
    AVDictionary *params = NULL;
    int code = av_opt_get_dict_val(codec->priv_data, "x265-params", 0, &params);

    snprintf(display, sizeof display, "G(%d,%d)B(%d,%d)R(%d,%d)WP(%d,%d)L(%d,%d)", xy[1][0],
             xy[1][1], xy[2][0], xy[2][1], xy[0][0], xy[0][1], hdr->white_point[0],
             hdr->white_point[1], hdr->max_luminance, hdr->min_luminance);
    snprintf(light, sizeof light, "%d,%d", hdr->max_cll, hdr->max_fall);

    if (code >= 0 && has_display(hdr))
        code = av_dict_set(&params, "master-display", display, AV_DICT_DONT_OVERWRITE);
    if (code >= 0 && has_light(hdr))
        code = av_dict_set(&params, "max-cll", light, AV_DICT_DONT_OVERWRITE);
    if (code >= 0)
        code = av_opt_set_dict_val(codec->priv_data, "x265-params", params, 0);
    av_dict_free(&params);
    return code < 0 ? fwr_out_of_memory() : FWR_OK;
}

fwr_status fwr_hdr_write_encoder(const fwr_hdr_metadata *hdr, AVCodecContext *codec) {
    if (!strcmp(codec->codec->name, "libx265"))
        return set_x265_params(hdr, codec);
    return write_side_data(hdr, NULL, codec);
}
