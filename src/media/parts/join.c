/* Remuxes the parts' packets into one output, as the encoder of a single run would have written
 * them. */
#include "media/parts/join.h"

#include "base/arith.h"
#include "media/ffmpeg/log.h"
#include "media/ffmpeg/pixfmt.h"
#include "media/output/output.h"
#include "media/parts/track.h"

#include <stdlib.h>

enum {
    MAX_REORDER_DELAY = 64 /* frames; no codec reorders further */
};

typedef struct joiner {
    const fwr_join_params *params;
    fwr_part_set set;
    fwr_part_track tracks[FWR_TRACKS];
    fwr_video video;
    fwr_output output;
    AVPacket *packet;

    int64_t *sorted_pts; /* of every frame */
    int64_t frames;
    int delay;
} joiner;

static int by_timestamp(const void *a, const void *b) {
    return FFDIFFSIGN(*(const int64_t *)a, *(const int64_t *)b);
}

/* The DTS of packet N is the PTS of frame N - `delay` in display order. It is recomputed, because
 * each part's encoder had to extrapolate its first ones, and one with very few frames may have used
 * no delay. */
static fwr_status sort_timestamps(joiner *j) {
    const fwr_part_file *end = j->set.parts + j->set.count;

    for (const fwr_part_file *part = j->set.parts; part < end; part++) {
        j->frames += fwr_part_packet_count(&part->record, FWR_TRACK_VIDEO);
        j->delay = FWR_CLAMP(part->record.delay, j->delay, MAX_REORDER_DELAY);
    }
    j->sorted_pts = calloc((size_t)j->frames + 1, sizeof *j->sorted_pts);
    if (!j->sorted_pts)
        return fwr_out_of_memory();

    int64_t *next = j->sorted_pts;
    for (const fwr_part_file *part = j->set.parts; part < end; part++) {
        for (int64_t i = 0; i < fwr_part_packet_count(&part->record, FWR_TRACK_VIDEO); i++)
            *next++ = fwr_part_packets(&part->record, FWR_TRACK_VIDEO)[i].pts;
    }
    qsort(j->sorted_pts, (size_t)j->frames, sizeof *j->sorted_pts, by_timestamp);
    return FWR_OK;
}

static int64_t dts_of(const joiner *j, int64_t index) {
    const int64_t frame_duration =
        av_rescale_q(1, av_inv_q(fwr_rational_to_av(j->video.frame_rate)),
                     fwr_rational_to_av(j->video.time_base));

    if (index >= j->delay)
        return j->sorted_pts[index - j->delay];
    return j->sorted_pts[0] - (j->delay - index) * FWR_CLAMP(frame_duration, 1, INT64_C(1) << 48);
}

static fwr_status read_audio(void *track, int64_t until, AVPacket *packet) {
    return fwr_part_track_read(track, until, packet);
}

/* Neighbours share some fixes, which are added once. */
static fwr_status join_gps_tracks(const joiner *j) {
    fwr_gps_track *whole = &j->set.parts[0].record.source_info.gps;

    for (int i = 1; i < j->set.count; i++) {
        const fwr_gps_track *track = &j->set.parts[i].record.source_info.gps;

        for (size_t k = 0; k < fwr_gps_count(track); k++)
            fwr_gps_track_add(whole, &fwr_gps_fixes(track)[k]);
    }
    return fwr_bytes_status(&whole->fixes);
}

static fwr_status set_streams(joiner *j) {
    const fwr_container *container = &j->output.container;
    fwr_part_record *first = &j->set.parts[0].record;
    AVCodecParameters *codec = j->tracks[FWR_TRACK_VIDEO].codec;
    fwr_audio_source sources[FWR_TRACKS] = {0};

    for (int i = 1, count = 0; i < FWR_TRACKS; i++) {
        fwr_part_track *track = &j->tracks[i];

        if (!track->codec)
            continue;
        sources[count] = (fwr_audio_source){.name = "the parts",
                                            .codec = track->codec,
                                            .time_base = track->time_base,
                                            .read = read_audio,
                                            .context = track,
                                            .info = track->info,
                                            .main = !count};
        count++;
    }

    if (container->still || container->format->video_codec == AV_CODEC_ID_WRAPPED_AVFRAME ||
        !fwr_container_supports(container, codec->codec_id))
        return fwr_fail(FWR_ERR_USAGE,
                        "%s: a %s file cannot hold the parts' %s; write .mkv or .mov",
                        j->output.name, container->extension, avcodec_get_name(codec->codec_id));
    if (first->source_info.has_display_matrix && !container->mp4)
        return fwr_fail(FWR_ERR_USAGE,
                        "%s: the parts have rotation metadata, which %s cannot store; write "
                        ".mp4 or .mov",
                        j->output.name, container->extension);

    j->video = first->video;
    j->video.source_info = &first->source_info;
    codec->video_delay = j->delay;
    codec->sample_aspect_ratio = j->video.pixel_aspect.num > 0
                                     ? fwr_rational_to_av(j->video.pixel_aspect)
                                     : (AVRational){1, 1};

    /* From FFmpeg 6.1 on the demuxer leaves spherical side data here, which would be written
     * twice. */
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 102)
    av_packet_side_data_free(&codec->coded_side_data, &codec->nb_coded_side_data);
#endif
    return fwr_output_set_streams(&j->output, &j->video, codec, sources, NULL);
}

static fwr_status copy_packets(joiner *j) {
    const fwr_join_params *params = j->params;

    for (int64_t i = 0; i < j->frames; i++) {
        FWR_TRY(fwr_part_track_read(&j->tracks[FWR_TRACK_VIDEO], INT64_MAX, j->packet));
        j->packet->dts = dts_of(j, i);
        FWR_TRY(fwr_output_write(&j->output, j->packet));
        if (params->progress && !params->progress(params->user, i + 1, j->frames))
            return fwr_fail(FWR_CANCELLED, "joining was stopped, and %s is not written",
                            j->output.name);
    }
    return fwr_muxer_finish(j->output.muxer);
}

static void report_damage(const joiner *j) {
    bool damaged = false;

    for (int i = 0; i < j->set.count; i++) {
        if (j->set.parts[i].record.damaged)
            fwr_warn(&j->params->log, "%s was made from an input that is cut short or damaged",
                     j->set.parts[i].path);
        damaged |= j->set.parts[i].record.damaged;
    }
    if (j->params->damaged)
        *j->params->damaged = damaged;
}

static fwr_status join(joiner *j) {
    j->packet = av_packet_alloc();
    if (!j->packet)
        return fwr_out_of_memory();

    FWR_TRY(fwr_part_set_read(&j->set, j->params->parts));
    report_damage(j);
    FWR_TRY(sort_timestamps(j));
    for (int i = 0; i < FWR_TRACKS; i++)
        FWR_TRY(fwr_part_track_open(&j->tracks[i], &j->set, i));
    FWR_TRY(join_gps_tracks(j));
    FWR_TRY(set_streams(j));
    FWR_TRY(fwr_output_open(&j->output, &(fwr_write_guard){.parts = j->params->parts}));

    /* A partial result could be mistaken for the whole, and the parts still exist. */
    const fwr_status status = copy_packets(j);
    if (status == FWR_OK)
        return fwr_outfile_close(&j->output.file);
    fwr_outfile_discard(&j->output.file);
    return status;
}

fwr_status fwr_join_parts(const fwr_join_params *params) {
    const fwr_encoder_params encoder = {.url = params->url, .overwrite = params->overwrite};
    fwr_container container;
    fwr_first_error first = {0};

    FWR_TRY(fwr_container_find(params->url, params->format, false, &container));

    joiner j = {.params = params};
    const fwr_log *outer = fwr_av_enter(&params->log);
    fwr_first_error_keep(&first, fwr_output_init(&j.output, &encoder, &container, &params->log));
    if (first.status == FWR_OK)
        fwr_first_error_keep(&first, join(&j));

    fwr_output_destroy(&j.output);
    for (int i = 0; i < FWR_TRACKS; i++)
        fwr_part_track_close(&j.tracks[i]);
    fwr_part_set_free(&j.set);
    av_packet_free(&j.packet);
    free(j.sorted_pts);
    fwr_av_leave(outer);
    return fwr_first_error_status(&first);
}
