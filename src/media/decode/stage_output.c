/* Fills in a decode stage's video, memory and name. */
#include "media/decode/stage_output.h"

#include "media/ffmpeg/pixfmt.h"
#include "media/metadata/hdr.h"

void fwr_decode_describe_selection(fwr_decode_stage *d) {
    const fwr_selection *selection = fwr_decode_selection(d);
    fwr_video *video = &d->stage.video;

    video->frame_count = fwr_decode_output_frames(d);
    if (!selection->active)
        return;
    video->frame_rate = selection->rate;
    video->sampled = !selection->retimes;
    if (selection->retimes)
        video->time_base = (fwr_rational){selection->rate.den, selection->rate.num};

    /* A timecode counts the input's own frames. */
    d->source.info.tags.timecode[0] = '\0';
}

fwr_status fwr_decode_describe_output(fwr_decode_stage *d) {
    fwr_stage *stage = &d->stage;
    fwr_source *s = &d->source;
    const char *name = s->log.name;
    const char *slash = s->live.network ? NULL : strrchr(name, '/');
    const AVRational aspect = s->video.pixel_aspect;
    const fwr_input_timing *reference = fwr_frame_sync_reference(&s->sync)->timing;

    if (fwr_frame_copier_format(d->first_frame, &stage->video.format) != FWR_OK)
        return fwr_fail(FWR_ERR_UNSUPPORTED, "%s: %s", name, fwr_last_error());
    stage->video.depth = fwr_frame_copier_depth(d->first_frame);
    stage->video.time_base = fwr_rational_from_av(reference->time_base);
    stage->video.frame_rate = fwr_rational_from_av(reference->frame_rate);
    if (aspect.num > 0 && aspect.num != aspect.den)
        stage->video.pixel_aspect = fwr_rational_from_av(aspect);
    fwr_decode_describe_selection(d);
    stage->video.sphere = fwr_video_stream_sphere(&s->video, &stage->video.format);
    stage->video.hdr = s->video.hdr;
    fwr_hdr_read_frame(&stage->video.hdr, d->first_frame);
    stage->video.cubemap = s->video.cubemap;
    stage->video.cubemap_padding = s->video.cubemap_padding;
    stage->video.pose = s->video.pose;
    stage->video.stereo = s->video.stereo;
    stage->video.field_order = fwr_field_order_of(s, d->first_frame);

    fwr_gpu_stills *stills = &d->instances[0].gpu_stills;
    if (!d->software)
        FWR_TRY(
            fwr_gpu_stills_open(stills, stage->device, s, &stage->video.format, d->engines_given));

    d->nvdec = d->first_frame->format == AV_PIX_FMT_CUDA;
    stage->memory = d->nvdec || fwr_gpu_stills_in_use(stills) ? FWR_MEMORY_DEVICE : FWR_MEMORY_HOST;
    snprintf(stage->name, sizeof stage->name, "decode %s", slash && slash[1] ? slash + 1 : name);
    snprintf(stage->detail, sizeof stage->detail, "%s (%s)", avcodec_get_name(s->video.codec),
             d->nvdec                        ? "nvdec"
             : fwr_gpu_stills_in_use(stills) ? "nvjpeg"
                                             : "software");
    return FWR_OK;
}
