/* Selects a part's frames, records its packets, and appends the record to its file. */
#include "media/parts/writer.h"

#include "base/os/path.h"
#include "media/metadata/tags.h"
#include "media/parts/record_gps.h"

#include <libavutil/avstring.h>

#include <math.h>
#include <stdio.h>

static fwr_status record_packet(fwr_mux_segment *segment, const AVPacket *packet,
                                AVRational time_base) {
    fwr_part_record *record = &((fwr_part_writer *)segment)->record;
    const int track = packet->stream_index;
    const fwr_part_packet recorded = {packet->pts, packet->duration, packet->size};

    fwr_bytes_add(&record->packets[track], &recorded, sizeof recorded);
    FWR_TRY(fwr_bytes_status(&record->packets[track]));
    record->time_bases[track] = time_base;
    if (track == FWR_TRACK_VIDEO && packet->dts < fwr_part_packets(record, track)->pts)
        record->delay++;
    return FWR_OK;
}

static void init_record(fwr_part_record *record, const fwr_stage *stage,
                        const AVCodecParameters *codec, const fwr_container *container) {
    const fwr_video *video = &stage->video;
    const int32_t *matrix = container->mp4 ? fwr_display_matrix(video) : NULL;

    record->video = *video;
    if (video->source_info)
        record->source_info.capture = video->source_info->capture;
    if (container->omits_location) {
        fwr_capture *capture = &record->source_info.capture;

        capture->has_location = capture->has_altitude = false;
        capture->latitude = capture->longitude = capture->altitude = 0;
    }
    record->source_info.has_display_matrix = matrix != NULL;
    if (matrix)
        memcpy(record->source_info.display_matrix, matrix,
               sizeof record->source_info.display_matrix);

    av_strlcpy(record->format, container->format->name, sizeof record->format);
    av_strlcpy(record->encoder, stage->detail, sizeof record->encoder);
    fwr_digest(codec->extradata, (size_t)codec->extradata_size, record->extradata);
}

/* Without `overwrite`, only an unfinished file of the same part is replaced. */
static fwr_status check_existing_part(fwr_part_writer *part, fwr_output *output,
                                      const fwr_part_record *old, fwr_part_state state) {
    const fwr_part_record *expected = &part->record;
    const char *difference = fwr_part_record_differs(old, expected);
    const bool same = old->number == expected->number && old->count == expected->count;

    if (state == FWR_PART_FINISHED && same && !difference) {
        part->finished = part->already_finished = true;
        part->record.damaged = old->damaged;
    } else if (state == FWR_PART_UNFINISHED && (same || !old->count)) {
        fwr_notice(output->log, "%s is unfinished, so it is done again", output->name);
        output->overwrite = output->file.in_place = true;
    } else if (state != FWR_PART_NONE && !output->overwrite) {
        return fwr_fail(FWR_ERR_OUTPUT,
                        "%s is part %d of %d%s%s; choose another name, or replace it with "
                        "--overwrite",
                        output->name, old->number, old->count, same ? ", but made with " : "",
                        same ? difference : "");
    }
    return FWR_OK;
}

static fwr_status check_existing_file(fwr_part_writer *part, fwr_output *output) {
    fwr_part_record old = {0};
    fwr_part_state state;

    if (!fwr_path_exists(output->url))
        return FWR_OK;

    fwr_status status = fwr_part_record_read(output->url, &old, &state);
    if (status == FWR_OK)
        status = check_existing_part(part, output, &old, state);
    fwr_part_record_free(&old);
    return status;
}

static fwr_status check_output(const fwr_output *output, const fwr_encoder_params *params) {
    const fwr_container *container = &output->container;

    if (!av_match_name(container->format->name, "mp4,mov,matroska,webm"))
        return fwr_fail(FWR_ERR_USAGE,
                        "%s: a part is an .mp4, .mov, .mkv or .webm file; for lossless parts write "
                        ".mkv with --codec ffv1",
                        output->name);
    if (container->is_url || params->live || params->optional || output->options ||
        fwr_outfile_is_stream(output->url))
        return fwr_fail(FWR_ERR_USAGE,
                        "%s: a part is an ordinary file, which is not live and takes no format "
                        "option",
                        output->name);
    return FWR_OK;
}

fwr_status fwr_part_writer_init(fwr_part_writer *part, const fwr_encode_request *request,
                                fwr_stage *stage, const AVCodecParameters *codec,
                                fwr_output *output) {
    const fwr_graph_callbacks *graph = &request->graph;
    const fwr_part_params *params = request->part;
    const fwr_part_plan *plan = &part->plan;
    fwr_part_record *record = &part->record;

    FWR_TRY(check_output(output, request->params));
    FWR_TRY(fwr_part_plan_make(request, &part->plan));
    snprintf(part->comment, sizeof part->comment, FWR_PART_COMMENT, params->number, params->count);
    part->segment = (fwr_mux_segment){part->comment, INT64_MIN, INT64_MAX, record_packet};
    stage->video.frame_count = plan->frames;

    record->number = params->number;
    record->count = params->count;
    init_record(record, stage, codec, &output->container);
    fwr_bytes_add(&record->rig, request->rig->data, request->rig->size);
    FWR_TRY(fwr_bytes_status(&record->rig));
    FWR_TRY(fwr_part_digest_inputs(graph, record->inputs));
    FWR_TRY(fwr_part_digest_still_sizes(graph, record->still_sizes));
    FWR_TRY(fwr_part_digest_own_stills(graph, plan, record->own_stills));
    FWR_TRY(
        fwr_part_digest_options(request, plan, avcodec_get_name(codec->codec_id), record->options));
    FWR_TRY(check_existing_file(part, output));

    if (part->already_finished)
        fwr_part_plan_set_range(graph, 0, 0);
    else
        fwr_part_plan_set_range(graph, plan->begin, plan->stop);
    return FWR_OK;
}

fwr_status fwr_part_writer_accept(fwr_part_writer *part, const fwr_step *step) {
    const int64_t number = part->plan.begin + step->index, pts = step->inputs[0]->image.pts;

    if (step->index != part->seen++)
        return fwr_fail(FWR_ERR_USAGE,
                        "a part needs every frame; let none be dropped or cancelled");
    if (number == part->plan.first && number > 0)
        part->segment.from = pts;
    if (number == part->plan.end)
        part->segment.until = pts;
    return number >= part->plan.first && number < part->plan.end ? FWR_OK : FWR_DROPPED;
}

static fwr_status record_metadata(fwr_part_record *record, const fwr_mux_streams *streams) {
    const fwr_source_info *source = streams->video->source_info;

    record->first_subtitle = streams->first_subtitle;
    for (int i = 1; i < streams->count; i++) {
        const fwr_track_info *info = fwr_audio_output_source(streams->tracks[i])->info;

        record->tracks[i] = *info;
        record->tracks[i].tags = NULL;
        if (av_dict_copy(&record->tracks[i].tags, info->tags, 0) < 0)
            return fwr_out_of_memory();
    }
    return source ? fwr_tags_copy(&record->source_info.tags, &source->tags) : FWR_OK;
}

static fwr_status record_gps(fwr_part_writer *part, const fwr_mux_streams *streams) {
    const fwr_gps_track *track = fwr_mux_streams_gps(streams);
    const double tick = (double)streams->video->time_base.num / streams->video->time_base.den;
    const fwr_mux_segment *segment = &part->segment;

    if (!track)
        return FWR_OK;
    return fwr_gps_track_copy_around(
        &part->record.source_info.gps, track, fmax((double)segment->from * tick, 0),
        fmin((double)segment->until * tick, streams->video->source_info->gps_end));
}

fwr_status fwr_part_writer_finish(fwr_part_writer *part, fwr_output *output, bool all_written,
                                  bool input_ended, bool input_damaged) {
    fwr_part_record *record = &part->record;
    fwr_first_error first = {0};

    if (part->already_finished)
        return FWR_OK;

    record->damaged = input_damaged;
    record->ends_job = part->segment.until == INT64_MAX;
    fwr_first_error_keep(&first, fwr_muxer_finish(output->muxer));
    fwr_first_error_keep(&first, record_metadata(record, fwr_muxer_streams(output->muxer)));
    fwr_first_error_keep(&first, record_gps(part, fwr_muxer_streams(output->muxer)));

    const bool complete =
        all_written && first.status == FWR_OK && (input_ended || !record->ends_job);
    if (complete && fwr_part_packet_count(record, FWR_TRACK_VIDEO) == 0)
        fwr_first_error_keep(&first,
                             fwr_fail(FWR_ERR_INPUT,
                                      "an input is shorter than it says, and ends before part "
                                      "%d of %d; join the parts before it",
                                      record->number, record->count));
    else if (complete)
        fwr_first_error_keep(&first,
                             fwr_part_record_write(record, &output->file, output->container.mp4));

    if (complete && first.status == FWR_OK)
        fwr_first_error_keep(&first, fwr_outfile_close(&output->file));
    else
        fwr_outfile_abandon(&output->file, output->log);
    part->finished = complete && first.status == FWR_OK;
    return fwr_first_error_status(&first);
}
