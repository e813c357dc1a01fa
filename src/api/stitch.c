/* Adds a stitcher to a graph, with whatever conversions its lenses and its picture need. */
#include "stages/stitch/warp/stitch.h"

#include "api/deinterlace.h"
#include "api/graph.h"
#include "api/lut.h"
#include "api/pairing.h"
#include "api/stitch_view.h"
#include "base/log.h"
#include "base/params.h"
#include "media/ffmpeg/source_info.h"
#include "rig/warp/projection.h"
#include "stages/lut/tone_map.h"
#include "stages/stitch/blend/blend.h"
#include "stages/stitch/photometry/photometry.h"

#include <frameweir/stitch.h>

#include <string.h>

static const fwr_format *format_of(const fwr_port *port) {
    return &fwr_port_video(port)->format;
}

static fwr_lens_source lens_source_of(const fwr_port *port) {
    const fwr_video *video = fwr_port_video(port);

    return (fwr_lens_source){video->format.width, video->format.height,
                             video->source_info ? video->source_info->name : NULL};
}

static fwr_status check_params(const fwr_stitch_params *params, int count) {
    if (!params->rig)
        return fwr_fail(FWR_ERR_USAGE, "the stitcher has no rig; set one from fwr_rig_load() or "
                                       "fwr_rig_dual_fisheye()");
    if (count != params->rig->lens_count)
        return fwr_fail(FWR_ERR_USAGE,
                        "%s needs a port for each of its lenses, which is %d and not %d; repeat a "
                        "port for lenses side by side",
                        fwr_rig_name(params->rig), params->rig->lens_count, count);
    if (params->width < 0 || params->height < 0)
        return fwr_fail(FWR_ERR_USAGE, "the size %dx%d is out of range; each side must be 1 to %d",
                        params->width, params->height, FWR_MAX_SIDE);
    if (params->format && !fwr_layout_of(params->format))
        return fwr_fail(FWR_ERR_USAGE, "%d is no pixel format; set one, such as FWR_NV12",
                        (int)params->format);
    if ((unsigned)params->blend > FWR_BLEND_MULTIBAND)
        return fwr_fail(
            FWR_ERR_USAGE,
            "%d is no blend; use FWR_BLEND_NONE, FWR_BLEND_FEATHER or FWR_BLEND_MULTIBAND",
            (int)params->blend);
    if ((unsigned)params->exposure > FWR_EXPOSURE_AUTO)
        return fwr_fail(FWR_ERR_USAGE,
                        "%d is no exposure; use FWR_EXPOSURE_AUTO or FWR_EXPOSURE_OFF",
                        (int)params->exposure);
    FWR_TRY(fwr_check_angles(params->yaw, params->pitch, params->roll));
    if ((unsigned)params->interpolation > FWR_INTERPOLATION_CUBIC)
        return fwr_fail(FWR_ERR_USAGE,
                        "%d is no interpolation; set one, such as FWR_INTERPOLATION_CUBIC",
                        (int)params->interpolation);
    return fwr_check_fov(params->projection, params->fov);
}

/* Samples of each chroma plane in a 2x2 block of pixels. */
static int chroma_density(fwr_pixel_format pixel) {
    const fwr_pixel_layout *layout = fwr_layout_of(pixel);

    return fwr_is_gray(pixel) ? 0 : 4 >> (layout->chroma_shift_x + layout->chroma_shift_y);
}

/* What the kernel reads: a format in which no lens loses chroma. */
static fwr_pixel_format source_pixel(fwr_port *const *lenses, int count) {
    fwr_pixel_format densest = FWR_GRAY8;

    for (int i = 0; i < count; i++) {
        if (chroma_density(format_of(lenses[i])->pixel) > chroma_density(densest))
            densest = format_of(lenses[i])->pixel;
    }
    if (fwr_stitch_supports(densest))
        return densest;
    return chroma_density(densest) == 4   ? FWR_I444
           : chroma_density(densest) == 2 ? FWR_I422
                                          : FWR_NV12;
}

/* What the kernel writes. It cannot filter, so chroma subsampling is left to a conversion. */
static fwr_pixel_format picture_pixel(fwr_pixel_format source, fwr_pixel_format wanted) {
    if (source == FWR_GRAY8 || source == FWR_P010 ||
        chroma_density(wanted) < chroma_density(source))
        return source;
    if (fwr_stitch_supports(wanted))
        return wanted;
    return chroma_density(wanted) == 4 ? FWR_I444 : source;
}

static bool has_ten_bit_lens(fwr_port *const *lenses, int count) {
    for (int i = 0; i < count; i++) {
        if (fwr_layout_of(format_of(lenses[i])->pixel)->bits > 8 &&
            fwr_port_video(lenses[i])->depth != 8)
            return true;
    }
    return false;
}

/* Gives every lens the same pixel format and colour. */
static fwr_status adapt_lenses(fwr_pipeline *pipeline, fwr_port **lenses, int count,
                               fwr_pixel_format wanted) {
    const fwr_format *first = format_of(lenses[0]);
    const bool stays_rgb = fwr_layout_of(first->pixel)->rgb && fwr_layout_of(wanted)->rgb;
    const fwr_color color = {.range = stays_rgb ? FWR_RANGE_FULL : FWR_RANGE_AUTO};
    const bool ten_bits = has_ten_bit_lens(lenses, count),
               keeps_ten_bits = ten_bits && (wanted == FWR_P010 || wanted == FWR_YUV420P16);
    fwr_format lens_format;

    FWR_TRY(fwr_format_derive(first, keeps_ten_bits ? FWR_P010 : source_pixel(lenses, count),
                              &color, &lens_format));

    /* HDR would band in 8 bits, so it is tone-mapped first, with one curve for all lenses. */
    const bool tone_maps =
        ten_bits && fwr_is_hdr(first) && fwr_layout_of(lens_format.pixel)->bits == 8;
    const int peak = fwr_tone_map_peak(fwr_port_video(lenses[0]));
    if (tone_maps) {
        lens_format = fwr_format_sdr(&lens_format);
        fwr_notice(fwr_graph_log(pipeline), "tone-mapping HDR to SDR for stitching at 8 bits");
    }

    for (int i = 0; i < count; i++) {
        const fwr_format *own = format_of(lenses[i]);

        lens_format.width = own->width;
        lens_format.height = own->height;
        if (tone_maps && fwr_is_hdr(own))
            FWR_TRY(fwr_graph_tone_map(pipeline, &lenses[i], peak, &lens_format));
        FWR_TRY(fwr_graph_adapt(pipeline, &lenses[i], &lens_format, FWR_MEMORY_DEVICE));
    }
    if (ten_bits && !keeps_ten_bits)
        fwr_notice(fwr_graph_log(pipeline), "the input has more than 8 bits; stitching it at 8");
    return FWR_OK;
}

/* That of the first lens, or the like of it in the 8 bits that the stitcher works in. */
static fwr_pixel_format default_pixel(fwr_port *const *lenses, int count) {
    const fwr_pixel_format first = format_of(lenses[0])->pixel;
    const fwr_pixel_layout *layout = fwr_layout_of(first);

    if (layout->rgb)
        return layout->bits != 16 ? first : layout->alpha ? FWR_RGBA : FWR_RGB24;
    return layout->bits > 8 || first == FWR_GRAY8 ? source_pixel(lenses, count) : first;
}

/* The input of the first lens that has audio; NULL if none has. */
static fwr_source_info *find_audio(fwr_port *const *lenses, int count) {
    for (int i = 0; i < count; i++) {
        const fwr_video *video = fwr_port_video(lenses[i]);
        fwr_source_info *info = video->audio_info ? video->audio_info : video->source_info;

        if (info && info->audio)
            return info;
    }
    return NULL;
}

static fwr_status apply_photometry(fwr_pipeline *pipeline, fwr_port **lenses, const fwr_rig *rig) {
    for (int i = 0; i < rig->lens_count; i++) {
        fwr_stage *stage;

        if (!fwr_photometry_is_needed(rig, i))
            continue;
        FWR_TRY(fwr_photometry_create(fwr_graph_device(pipeline), fwr_port_video(lenses[i]), rig, i,
                                      &stage));
        FWR_TRY(fwr_graph_add(pipeline, stage, &lenses[i], 1, &lenses[i]));
    }
    return FWR_OK;
}

static fwr_status add_fitted(fwr_pipeline *pipeline, fwr_port **lenses, fwr_rig *rig,
                             const fwr_stitch_params *params, fwr_port **port) {
    const fwr_pixel_format wanted =
        params->format ? params->format : default_pixel(lenses, rig->lens_count);
    fwr_stitch_desc desc = {.rig = rig,
                            .yaw = params->yaw,
                            .pitch = params->pitch,
                            .roll = params->roll,
                            .feather = params->blend == FWR_BLEND_FEATHER};
    fwr_stage *stage;
    fwr_format result;

    FWR_TRY(fwr_view_window(rig, params, fwr_graph_log(pipeline), &desc.window));
    FWR_TRY(adapt_lenses(pipeline, lenses, rig->lens_count, wanted));
    FWR_TRY(fwr_stitch_plan_reads(pipeline, lenses, rig, params, &desc));
    FWR_TRY(apply_photometry(pipeline, lenses, rig));

    fwr_video source = *fwr_port_video(lenses[0]);
    for (int i = 1; i < rig->lens_count; i++) {
        const int64_t frames = fwr_port_video(lenses[i])->frame_count;

        if (frames && (!source.frame_count || frames < source.frame_count))
            source.frame_count = frames;
    }
    source.depth = params->format ? 0 : 8;
    source.audio_info = find_audio(lenses, rig->lens_count);
    source.pose = (fwr_pose){0};
    source.stereo = (fwr_stereo){0};
    source.cubemap_padding = 0;
    desc.source = &source;
    desc.pixel = picture_pixel(source.format.pixel, wanted);
    FWR_TRY(fwr_stitch_is_general(&desc)
                ? fwr_general_stitch_create(fwr_graph_device(pipeline), &desc, &stage)
                : fwr_stitch_create(fwr_graph_device(pipeline), &desc, &stage));
    FWR_TRY(fwr_blend_wrap(&(fwr_blend_desc){.rig = rig,
                                             .source = &source,
                                             .filter_margin = desc.filter_margin,
                                             .multiband = params->blend == FWR_BLEND_MULTIBAND,
                                             .exposure = params->exposure == FWR_EXPOSURE_AUTO},
                           &stage));
    FWR_TRY(fwr_graph_add(pipeline, stage, lenses, rig->lens_count, port));

    FWR_TRY(fwr_format_derive(format_of(*port), wanted, NULL, &result));
    return fwr_graph_adapt(pipeline, port, &result, FWR_MEMORY_DEVICE);
}

/* Lenses that share a picture share its deinterlacer. */
static fwr_status deinterlace_lenses(fwr_pipeline *pipeline, fwr_port **lenses, int count) {
    for (int i = 0; i < count; i++) {
        const fwr_port *given = lenses[i];

        FWR_TRY(fwr_graph_deinterlace(pipeline, &lenses[i]));
        for (int later = i + 1; later < count; later++) {
            if (lenses[later] == given)
                lenses[later] = lenses[i];
        }
    }
    return FWR_OK;
}

static fwr_status add_stitch(fwr_pipeline *pipeline, fwr_port *const *ports, int count,
                             const fwr_stitch_params *given, fwr_port **port) {
    fwr_port *lenses[FWR_RIG_MAX_LENSES] = {0};
    fwr_lens_source sources[FWR_RIG_MAX_LENSES];
    fwr_stitch_params params;
    fwr_rig *rig;

    FWR_TRY(fwr_graph_check(pipeline, NULL, 0));
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(FWR_CHECK_RESERVED(params.reserved));
    FWR_TRY(check_params(&params, count));
    FWR_TRY(fwr_graph_check(pipeline, ports, count));
    FWR_TRY(fwr_graph_pair_inputs(pipeline, ports, count));
    params.blend = params.blend ? params.blend : FWR_BLEND_MULTIBAND;
    params.exposure = params.exposure ? params.exposure : FWR_EXPOSURE_AUTO;

    memcpy(lenses, ports, (size_t)count * sizeof *lenses);
    for (int i = 0; i < count; i++)
        sources[i] = lens_source_of(ports[i]);
    FWR_TRY(deinterlace_lenses(pipeline, lenses, count));
    FWR_TRY(fwr_rig_fit(params.rig, sources, &rig));

    const fwr_status status = add_fitted(pipeline, lenses, rig, &params, port);
    fwr_rig_destroy(rig);
    return status;
}

fwr_port *fwr_add_stitch(fwr_pipeline *pipeline, fwr_port *const *lenses, int count,
                         const fwr_stitch_params *params) {
    fwr_port *port = NULL;

    return fwr_graph_record_error(pipeline, add_stitch(pipeline, lenses, count, params, &port))
               ? port
               : NULL;
}
