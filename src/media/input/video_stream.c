/* Reads a video stream's codec parameters and geometry from its container. */
#include "media/input/video_stream.h"

#include "base/error.h"
#include "media/ffmpeg/compat.h"
#include "media/metadata/hdr.h"
#include "media/metadata/mp4_box.h"

#include <libavutil/intreadwrite.h>
#include <libavutil/spherical.h>
#include <libavutil/stereo3d.h>

#include <math.h>
#include <string.h>

_Static_assert((int)AV_STEREO3D_SIDEBYSIDE == FWR_SIDE_BY_SIDE &&
                   (int)AV_STEREO3D_TOPBOTTOM == FWR_TOP_BOTTOM,
               "the packings are FFmpeg's");

fwr_status fwr_video_stream_init(fwr_video_stream *video, const AVStream *stream) {
    const AVDictionaryEntry *alpha = av_dict_get(stream->metadata, "alpha_mode", NULL, 0);

    video->side_alpha = alpha && !strcmp(alpha->value, "1");
    video->codecpar = avcodec_parameters_alloc();
    if (!video->codecpar || avcodec_parameters_copy(video->codecpar, stream->codecpar) < 0)
        return fwr_out_of_memory();
    video->syntax = fwr_nal_syntax_of(video->codecpar);
    return FWR_OK;
}

void fwr_video_stream_free(fwr_video_stream *video) {
    avcodec_parameters_free(&video->codecpar);
}

/* A current FFmpeg forgets the packing of an st3d box when a vexu box follows it. */
static fwr_stereo read_st3d(const fwr_infile *mp4, int track) {
    fwr_mp4_box box;
    uint8_t body[5] = {0};

    if (fwr_mp4_find_sample_entry(mp4, track, &box))
        fwr_mp4_read_child(mp4, box, FWR_VIDEO_ENTRY_FIELDS, "st3d", body, sizeof body);
    return (fwr_stereo){.packing = body[4] == 1   ? FWR_TOP_BOTTOM
                                   : body[4] == 2 ? FWR_SIDE_BY_SIDE
                                                  : 0};
}

/* Likewise the pose and the bounds of an sv3d box. */
static void read_sv3d(const fwr_infile *mp4, int track, AVSphericalMapping *map) {
    fwr_mp4_box projection;
    uint8_t body[20];

    if (!fwr_mp4_find_sample_entry(mp4, track, &projection) ||
        !fwr_mp4_enter(mp4, &projection, FWR_VIDEO_ENTRY_FIELDS, "sv3d") ||
        !fwr_mp4_enter(mp4, &projection, 0, "proj"))
        return;
    if (fwr_mp4_read_child(mp4, projection, 0, "prhd", body, 16)) {
        map->yaw = (int32_t)AV_RB32(body + 4);
        map->pitch = (int32_t)AV_RB32(body + 8);
        map->roll = (int32_t)AV_RB32(body + 12);
    }
    if (fwr_mp4_read_child(mp4, projection, 0, "equi", body, 20)) {
        map->bound_top = AV_RB32(body + 4);
        map->bound_bottom = AV_RB32(body + 8);
        map->bound_left = AV_RB32(body + 12);
        map->bound_right = AV_RB32(body + 16);
    }
}

void fwr_video_stream_read_geometry(fwr_video_stream *video, AVFormatContext *format,
                                    AVStream *stream, const fwr_infile *mp4) {
    const AVSphericalMapping *sphere =
        fwr_av_side_data(stream, AV_PKT_DATA_SPHERICAL, sizeof *sphere);
    const AVStereo3D *stereo = fwr_av_side_data(stream, AV_PKT_DATA_STEREO3D, sizeof *stereo);
    AVSphericalMapping own;

    if (sphere && mp4) {
        own = *sphere;
        read_sv3d(mp4, stream->index, &own);
        sphere = &own;
    }
    fwr_hdr_read_stream(&video->hdr, stream);
    if (stereo && stereo->type != AV_STEREO3D_2D && stereo->type <= AV_STEREO3D_COLUMNS)
        video->stereo =
            (fwr_stereo){(int)stereo->type, !!(stereo->flags & AV_STEREO3D_FLAG_INVERT)};
    else if (stereo && mp4)
        video->stereo = read_st3d(mp4, stream->index);
    if (sphere) {
        video->pose = (fwr_pose){FFMAX(sphere->yaw, -INT_MAX), FFMAX(sphere->pitch, -INT_MAX),
                                 FFMAX(sphere->roll, -INT_MAX)};
        video->cubemap = sphere->projection == AV_SPHERICAL_CUBEMAP;
        video->cubemap_padding = video->cubemap ? (int)FFMIN(sphere->padding, UINT16_MAX) : 0;
    }
    video->pixel_aspect = av_guess_sample_aspect_ratio(format, stream, NULL);
    video->spherical = sphere && (sphere->projection == AV_SPHERICAL_EQUIRECTANGULAR ||
                                  sphere->projection == AV_SPHERICAL_EQUIRECTANGULAR_TILE);
    if (video->spherical) {
        video->crop_left = ldexp(sphere->bound_left, -32);
        video->crop_top = ldexp(sphere->bound_top, -32);
        video->crop_right = ldexp(sphere->bound_right, -32);
        video->crop_bottom = ldexp(sphere->bound_bottom, -32);
    }
}

fwr_sphere fwr_video_stream_sphere(const fwr_video_stream *video, const fwr_format *format) {
    const double width = format->width / (1 - video->crop_left - video->crop_right);
    const double height = format->height / (1 - video->crop_top - video->crop_bottom);

    if (!video->spherical || !(width >= 1 && width < 1 << 24 && height >= 1 && height < 1 << 24))
        return (fwr_sphere){0};
    return (fwr_sphere){(int)lround(width), (int)lround(height),
                        (int)lround(width * video->crop_left),
                        (int)lround(height * video->crop_top)};
}
