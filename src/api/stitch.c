/* Adds a stitcher to a graph, with whatever conversions its lenses and its picture need. */
#include "api/stitch.h"

#include "api/deinterlace.h"
#include "api/graph.h"
#include "api/keyframes/load.h"
#include "api/lut.h"
#include "api/pairing.h"
#include "api/stitch_view.h"
#include "api/track.h"
#include "base/log.h"
#include "base/params.h"
#include "media/ffmpeg/source_info.h"
#include "rig/warp/canvas.h"
#include "rig/warp/coverage.h"
#include "rig/warp/projection.h"
#include "stages/lut/tone_map.h"
#include "stages/stitch/describe.h"

#include <string.h>

enum {
    GAP_SEARCH_WIDTH = 512 /* pixels */
};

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
    if ((unsigned)params->format > FWR_LAST_FORMAT)
        return fwr_fail(FWR_ERR_USAGE, "%d is no pixel format; set one, such as FWR_NV12",
                        (int)params->format);
    if ((unsigned)params->blend > FWR_BLEND_FLOW)
        return fwr_fail(FWR_ERR_USAGE,
                        "%d is no blend; set one, such as FWR_BLEND_FLOW or FWR_BLEND_FEATHER",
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

/* The 8-bit format that the kernels read in which no lens loses chroma. */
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
    if (source == FWR_GRAY8 || fwr_layout_of(source)->bits > 8 ||
        chroma_density(wanted) < chroma_density(source))
        return source;
    if (fwr_stitch_supports(wanted))
        return wanted;
    return chroma_density(wanted) == 4 ? FWR_I444 : source;
}

/* Likewise in 16 bits. */
static fwr_pixel_format deep_source_pixel(fwr_port *const *lenses, int count) {
    const fwr_pixel_format shallow = source_pixel(lenses, count);
    const fwr_pixel_layout *layout = fwr_layout_of(shallow);

    return shallow == FWR_GRAY8
               ? FWR_GRAY16
               : fwr_yuv16_format(layout->chroma_shift_x, layout->chroma_shift_y, false);
}

/* Bits per sample that a lens was recorded with. */
static int depth_of(const fwr_port *lens) {
    const int bits = fwr_layout_of(format_of(lens)->pixel)->bits,
              depth = fwr_port_video(lens)->depth;

    return depth ? FWR_MIN(depth, bits) : bits;
}

static int greatest_depth(fwr_port *const *lenses, int count) {
    int depth = 8;

    for (int i = 0; i < count; i++)
        depth = FWR_MAX(depth, depth_of(lenses[i]));
    return depth;
}

static bool any_has_alpha(fwr_port *const *lenses, int count) {
    for (int i = 0; i < count; i++) {
        if (fwr_layout_of(format_of(lenses[i])->pixel)->alpha)
            return true;
    }
    return false;
}

static bool has_photometry(const fwr_rig *rig) {
    for (int i = 0; i < rig->lens_count; i++) {
        if (fwr_has_photometry(rig, i))
            return true;
    }
    return false;
}

/* The formats of a stitch. */
typedef struct formats {
    fwr_pixel_format read, result;
    int depth; /* the bits per sample that are kept of the lenses */
} formats;

/* That of the first lens, with the depth and the alpha that are to be kept. */
static fwr_pixel_format default_pixel(fwr_port *const *lenses, int count, bool deep, bool alpha) {
    const fwr_pixel_format first = format_of(lenses[0])->pixel;
    const fwr_pixel_layout *layout = fwr_layout_of(first);

    if (layout->rgb && alpha)
        return deep ? FWR_RGBA64 : layout->alpha && layout->bits == 8 ? first : FWR_RGBA;
    if (layout->rgb)
        return layout->bits > 16 ? first : deep ? FWR_RGB48 : layout->bits == 8 ? first : FWR_RGB24;
    if (alpha)
        return layout->alpha ? first : FWR_YUVA444P16;
    if (deep)
        return layout->bits > 8 && first != FWR_GRAY16 ? first : deep_source_pixel(lenses, count);
    return layout->bits > 8 || first == FWR_GRAY8 ? source_pixel(lenses, count) : first;
}

/* `gaps`: the picture is to be transparent where no lens sees. */
static formats choose_formats(fwr_port *const *lenses, const fwr_rig *rig, fwr_pixel_format asked,
                              const fwr_stitch_outputs *outputs, bool gaps) {
    const fwr_pixel_layout *first = fwr_layout_of(format_of(lenses[0])->pixel);
    const int count = rig->lens_count, depth = greatest_depth(lenses, count);
    const bool alpha = gaps || any_has_alpha(lenses, count);
    formats f = {.result = asked};

    if (!asked)
        f.result =
            default_pixel(lenses, count, depth > 8 && (outputs ? outputs->deep : first->bits >= 16),
                          outputs ? alpha : first->alpha);
    f.depth = fwr_layout_of(f.result)->bits > 8 ? FWR_MIN(depth, 16) : 8;

    /* A steep response curve would magnify the rounding of RGB to 8-bit YUV. */
    const bool deep = f.depth > 8 || (first->rgb && has_photometry(rig));
    f.read = alpha                  ? FWR_YUVA444P16
             : !deep                ? source_pixel(lenses, count)
             : f.result == FWR_P010 ? FWR_P010
                                    : deep_source_pixel(lenses, count);
    return f;
}

/* Gives every lens the same pixel format and colour. */
static fwr_status adapt_lenses(fwr_pipeline *pipeline, fwr_port **lenses, int count,
                               const formats *f) {
    const fwr_format *first = format_of(lenses[0]);
    const bool stays_rgb = fwr_layout_of(first->pixel)->rgb && fwr_layout_of(f->result)->rgb;
    const fwr_color color = {.range = stays_rgb ? FWR_RANGE_FULL : FWR_RANGE_AUTO};
    const bool loses_depth = f->depth == 8 && greatest_depth(lenses, count) > 8;
    fwr_format lens_format;

    FWR_TRY(fwr_format_derive(first, f->read, &color, &lens_format));

    /* HDR would band in 8 bits, so it is tone-mapped first, with one curve for all lenses. */
    const bool tone_maps = loses_depth && fwr_is_hdr(first);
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
    if (loses_depth)
        fwr_notice(fwr_graph_log(pipeline), "the input has more than 8 bits; stitching it at 8");
    return FWR_OK;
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

static fwr_status add_fitted(fwr_pipeline *pipeline, fwr_port **lenses, fwr_rig *rig,
                             const fwr_stitch_params *params, const fwr_stitch_outputs *outputs,
                             fwr_stabilizer *stabilizer, fwr_view_path *path, fwr_port **port) {
    const bool masked = any_has_alpha(lenses, rig->lens_count);
    fwr_stitch_desc desc = {
        .rig = rig,
        .view = {.yaw = params->yaw, .pitch = params->pitch, .roll = params->roll},
        .blend = params->blend,
        .exposure = params->exposure == FWR_EXPOSURE_AUTO,
        .stabilizer = stabilizer && !fwr_stabilizer_is_empty(stabilizer) ? stabilizer : NULL,
        .path = params->keyframes ? path : NULL};
    const bool tracks = stabilizer && stabilizer->pictures;
    fwr_stage *stage;
    fwr_format result;
    bool gaps = false;

    FWR_TRY(fwr_view_window(rig, params, fwr_graph_log(pipeline), &desc.window));
    if (params->keyframes)
        FWR_TRY(fwr_keyframes_load(params->keyframes, params->projection,
                                   fwr_graph_timing_source(lenses[0]), fwr_graph_log(pipeline),
                                   path));

    /* Keyframes may turn the view anywhere. */
    const fwr_window sphere = fwr_whole_sphere(GAP_SEARCH_WIDTH, GAP_SEARCH_WIDTH / 2);
    if (outputs && outputs->transparent && !params->format && !masked)
        FWR_TRY(fwr_find_gaps(rig, desc.path ? &sphere : &desc.window, &desc.view, &gaps));

    /* The correspondences follow the lenses as one more input. */
    if (tracks)
        FWR_TRY(fwr_graph_add_tracker(pipeline, lenses, rig, stabilizer->rolling_shutter,
                                      &lenses[rig->lens_count]));

    const formats f = choose_formats(lenses, rig, params->format, outputs, gaps);
    FWR_TRY(adapt_lenses(pipeline, lenses, rig->lens_count, &f));
    FWR_TRY(fwr_stitch_plan_reads(pipeline, lenses, rig, params, masked, &desc));

    fwr_video source = *fwr_port_video(lenses[0]);
    for (int i = 1; i < rig->lens_count; i++) {
        const int64_t frames = fwr_port_video(lenses[i])->frame_count;

        if (frames && (!source.frame_count || frames < source.frame_count))
            source.frame_count = frames;
    }
    source.depth = params->format ? 0 : f.depth;
    source.audio_info = find_audio(lenses, rig->lens_count);
    source.pose = (fwr_pose){0};
    source.stereo = (fwr_stereo){0};
    source.cubemap_padding = 0;
    desc.source = &source;
    desc.pixel = picture_pixel(source.format.pixel, f.result);
    desc.depth = f.depth;
    FWR_TRY(fwr_stitch_create(fwr_graph_device(pipeline), &desc, &stage));
    FWR_TRY(fwr_graph_add(pipeline, stage, lenses, rig->lens_count + tracks, port));

    FWR_TRY(fwr_format_derive(format_of(*port), f.result, NULL, &result));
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

fwr_status fwr_graph_add_stitch(fwr_pipeline *pipeline, fwr_port *const *ports, int count,
                                const fwr_stitch_params *given, const fwr_stitch_outputs *outputs,
                                fwr_stabilizer *stabilizer, fwr_port **port) {
    fwr_port *lenses[FWR_RIG_MAX_LENSES + 1] = {0};
    fwr_lens_source sources[FWR_RIG_MAX_LENSES];
    fwr_stitch_params params;
    fwr_rig *rig;

    FWR_TRY(fwr_graph_check(pipeline, NULL, 0));
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(FWR_CHECK_RESERVED(params.reserved));
    FWR_TRY(check_params(&params, count));
    FWR_TRY(fwr_graph_check(pipeline, ports, count));
    FWR_TRY(fwr_graph_pair_inputs(pipeline, ports, count));
    if (!params.blend)
        params.blend = params.rig->stitched ? FWR_BLEND_FEATHER : FWR_BLEND_FLOW;
    if (!params.exposure)
        params.exposure = params.rig->stitched ? FWR_EXPOSURE_OFF : FWR_EXPOSURE_AUTO;

    memcpy(lenses, ports, (size_t)count * sizeof *lenses);
    for (int i = 0; i < count; i++)
        sources[i] = lens_source_of(ports[i]);
    FWR_TRY(deinterlace_lenses(pipeline, lenses, count));
    FWR_TRY(fwr_rig_fit(params.rig, sources, &rig));

    fwr_view_path path = {0};
    const fwr_status status =
        add_fitted(pipeline, lenses, rig, &params, outputs, stabilizer, &path, port);
    fwr_view_path_free(&path);
    fwr_rig_destroy(rig);
    return status;
}

fwr_port *fwr_add_stitch(fwr_pipeline *pipeline, fwr_port *const *lenses, int count,
                         const fwr_stitch_params *params) {
    fwr_port *port = NULL;

    return fwr_graph_record_error(
               pipeline, fwr_graph_add_stitch(pipeline, lenses, count, params, NULL, NULL, &port))
               ? port
               : NULL;
}
