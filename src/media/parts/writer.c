/* Picks a part's frames, notes its packets, and seals its file. */
#include "media/parts/writer.h"

#include "base/os/path.h"

#include <libavutil/avstring.h>

#include <stdio.h>

static fwr_status note_packet(fwr_mux_excerpt *excerpt, const AVPacket *packet,
                              AVRational time_base) {
    fwr_part_record *record = &((fwr_part_writer *)excerpt)->record;
    const int track = packet->stream_index;
    const fwr_part_packet noted = {packet->pts, packet->duration, packet->size};

    fwr_bytes_add(&record->packets[track], &noted, sizeof noted);
    FWR_TRY(fwr_bytes_status(&record->packets[track]));
    record->time_bases[track] = time_base;
    if (track == FWR_TRACK_VIDEO && packet->dts < fwr_part_packets(record, track)->pts)
        record->delay++;
    return FWR_OK;
}

static void describe(fwr_part_record *record, const fwr_stage *stage,
                     const AVCodecParameters *codec, const fwr_container *container) {
    const fwr_video *video = &stage->video;
    const int32_t *matrix = container->mp4 ? fwr_display_matrix(video) : NULL;

    record->video = *video;
    if (video->recording)
        record->recording.capture = video->recording->capture;
    record->recording.turned = matrix != NULL;
    if (matrix)
        memcpy(record->recording.display_matrix, matrix, sizeof record->recording.display_matrix);

    av_strlcpy(record->format, container->format->name, sizeof record->format);
    av_strlcpy(record->encoder, stage->detail, sizeof record->encoder);
    fwr_digest(codec->extradata, (size_t)codec->extradata_size, record->set_up);
}

/* Only this very part is replaced unasked, and only if it is unfinished. */
static fwr_status judge(fwr_part_writer *part, fwr_output *outlet, const fwr_part_record *old,
                        fwr_part_state state) {
    const fwr_part_record *own = &part->record;
    const char *difference = fwr_part_record_differs(old, own);
    const bool same = old->number == own->number && old->count == own->count;

    if (state == FWR_PART_FINISHED && same && !difference) {
        part->finished = part->kept = true;
    } else if (state == FWR_PART_UNFINISHED && (same || !old->count)) {
        fwr_notice(outlet->log, "%s is unfinished, so it is done again", outlet->name);
        outlet->overwrite = true;
    } else if (state != FWR_PART_NONE && !outlet->overwrite) {
        return fwr_fail(FWR_ERR_OUTPUT,
                        "%s is part %d of %d%s%s; choose another name, or replace it with "
                        "--overwrite",
                        outlet->name, old->number, old->count, same ? ", but made with " : "",
                        same ? difference : "");
    }
    return FWR_OK;
}

static fwr_status look_at_file(fwr_part_writer *part, fwr_output *outlet) {
    fwr_part_record old = {0};
    fwr_part_state state;

    if (!fwr_path_exists(outlet->url))
        return FWR_OK;

    fwr_status status = fwr_part_record_read(outlet->url, &old, &state);
    if (status == FWR_OK)
        status = judge(part, outlet, &old, state);
    fwr_part_record_free(&old);
    return status;
}

static fwr_status check_outlet(const fwr_output *outlet, const fwr_encoder_params *params) {
    const fwr_container *container = &outlet->container;

    if (!av_match_name(container->format->name, "mp4,mov,matroska,webm"))
        return fwr_fail(FWR_ERR_USAGE,
                        "%s: a part is an .mp4, .mov, .mkv or .webm file; for lossless parts write "
                        ".mkv with --codec ffv1",
                        outlet->name);
    if (container->address || params->live || params->optional || outlet->options ||
        fwr_outfile_is_stream(outlet->url))
        return fwr_fail(FWR_ERR_USAGE,
                        "%s: a part is an ordinary file, which is not live and takes no format "
                        "option",
                        outlet->name);
    return FWR_OK;
}

fwr_status fwr_part_writer_init(fwr_part_writer *part, const fwr_encode_request *request,
                                fwr_stage *stage, const AVCodecParameters *codec,
                                fwr_output *outlet) {
    const fwr_encode_host *host = &request->host;
    const fwr_part_params *params = request->part;
    const fwr_part_plan *plan = &part->plan;
    fwr_part_record *record = &part->record;

    FWR_TRY(check_outlet(outlet, request->params));
    FWR_TRY(fwr_part_plan_make(host, params, &part->plan));
    snprintf(part->mark, sizeof part->mark, FWR_PART_MARK, params->number, params->count);
    part->excerpt = (fwr_mux_excerpt){part->mark, INT64_MIN, INT64_MAX, note_packet};
    stage->video.frame_count = plan->frames;

    record->number = params->number;
    record->count = params->count;
    describe(record, stage, codec, &outlet->container);
    fwr_bytes_add(&record->rig, request->rig->data, request->rig->size);
    FWR_TRY(fwr_bytes_status(&record->rig));
    FWR_TRY(fwr_part_digest_inputs(host, record->inputs));
    FWR_TRY(fwr_part_digest_options(host, params, request->params, request->source,
                                    avcodec_get_name(codec->codec_id), record->options));
    FWR_TRY(look_at_file(part, outlet));
    outlet->file.exclusive = true;

    /* The frame after the part tells where its sound ends. */
    if (part->kept)
        fwr_part_plan_narrow(host, 0, 0);
    else
        fwr_part_plan_narrow(host, plan->begin, plan->end == INT64_MAX ? INT64_MAX : plan->end + 1);
    return FWR_OK;
}

fwr_status fwr_part_writer_admit(fwr_part_writer *part, const fwr_step *step) {
    const int64_t number = part->plan.begin + step->index, pts = step->inputs[0]->image.pts;

    if (step->index != part->seen++)
        return fwr_fail(FWR_ERR_USAGE,
                        "a part needs every frame; let none be dropped or cancelled");
    if (number == part->plan.first && number > 0)
        part->excerpt.from = pts;
    if (number == part->plan.end)
        part->excerpt.until = pts;
    return number >= part->plan.first && number < part->plan.end ? FWR_OK : FWR_DROPPED;
}

fwr_status fwr_part_writer_finish(fwr_part_writer *part, fwr_output *outlet, bool whole,
                                  bool ended) {
    fwr_part_record *record = &part->record;
    fwr_first_error first = {0};

    if (part->kept)
        return FWR_OK;

    record->ends_job = part->excerpt.until == INT64_MAX;
    fwr_first_error_keep(&first, fwr_muxer_finish(outlet->muxer));

    const bool complete = whole && first.status == FWR_OK && (ended || !record->ends_job);
    if (complete && fwr_part_packet_count(record, FWR_TRACK_VIDEO) == 0)
        fwr_first_error_keep(&first,
                             fwr_fail(FWR_ERR_INPUT,
                                      "an input is shorter than it says, and ends before part "
                                      "%d of %d; join the parts before it",
                                      record->number, record->count));
    else if (complete)
        fwr_first_error_keep(&first,
                             fwr_part_record_write(record, &outlet->file, outlet->container.mp4));

    fwr_first_error_keep(&first, fwr_outfile_close(&outlet->file));
    part->finished = complete && first.status == FWR_OK;
    return fwr_first_error_status(&first);
}
