/* Describes a file as a decoder would see it. */
#include "media/decode/stage.h"

#include "media/decode/instance.h"
#include "media/ffmpeg/log.h"
#include "media/ffmpeg/pixfmt.h"

#include <libavutil/avstring.h>
#include <libavutil/display.h>
#include <libavutil/pixdesc.h>

#include <math.h>

static void describe_recording(const fwr_source_info *recording, fwr_file_info *info) {
    const double anticlockwise =
        recording->turned ? av_display_rotation_get(recording->display_matrix) : 0;

    if (isfinite(anticlockwise))
        info->rotation = (int)(360 - lround(anticlockwise)) % 360;

    av_strlcpy(info->capture_time, recording->capture.time, sizeof info->capture_time);
    info->has_place = recording->capture.has_place;
    info->latitude = recording->capture.latitude;
    info->longitude = recording->capture.longitude;

    if (recording->audio) {
        av_strlcpy(info->sound_codec, avcodec_get_name(recording->audio->codec_id),
                   sizeof info->sound_codec);
        info->sound_channels = recording->audio->ch_layout.nb_channels;
        info->sound_rate = recording->audio->sample_rate;
    }
}

void fwr_source_describe(const fwr_source *f, const fwr_format *format, fwr_file_info *info) {
    av_strlcpy(info->container, f->stills.count ? "image" : f->container.format->name,
               sizeof info->container);
    av_strlcpy(info->codec, avcodec_get_name(f->codec), sizeof info->codec);
    av_strlcpy(info->stored_format, av_get_pix_fmt_name(f->stored_format),
               sizeof info->stored_format);
    info->width = format->width;
    info->height = format->height;
    info->format = format->pixel;
    info->color = format->color;
    info->frame_rate = fwr_rational_from_av(f->frame_rate);
    info->spherical = f->spherical;
    info->duration = f->seconds;
    info->frame_count = f->frame_count;
    info->tracks = f->container.tracks;
    describe_recording(&f->recording, info);
}

static fwr_status describe(fwr_source *f, fwr_decoder_instance *way, const char *url,
                           fwr_file_info *info) {
    const AVFrame *first;
    fwr_format format;

    FWR_TRY(fwr_source_open(f, fwr_decoder_params(.url = url), NULL));
    FWR_TRY(fwr_source_index(f, false));
    FWR_TRY(fwr_decoder_instance_open(way, f, NULL, 1));
    FWR_TRY(fwr_decoder_instance_begin(way, &first));
    FWR_TRY(fwr_frame_copier_format(first, &format));
    fwr_source_describe(f, &format, info);
    return FWR_OK;
}

fwr_status fwr_describe_file(const char *url, fwr_file_info *info) {
    fwr_source footage = {0};
    fwr_decoder_instance way = {0};
    const fwr_log *outer = fwr_av_enter(NULL);
    const fwr_status status = describe(&footage, &way, url, info);

    fwr_decoder_instance_close(&way);
    fwr_source_close(&footage);
    fwr_av_leave(outer);
    return status;
}
