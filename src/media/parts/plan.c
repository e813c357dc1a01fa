/* Splits a job at the first input's keyframes, and computes its digests. */
#include "media/parts/plan.h"

#include "base/arith.h"
#include "media/decode/stage.h"
#include "media/input/source.h"

#include <libavutil/avstring.h>

#include <inttypes.h>
#include <math.h>

/* Seconds: ten times the longer of the blend's time constants. */
#define DEFAULT_PREROLL 1.5

/* Seconds by which the samples in a part's last audio packets may reach past its end. */
#define AUDIO_POSTROLL 0.5

enum {
    SAMPLED_FILES = 64 /* of one decoder, which may have a still for each frame */
};

/* The next decoder from `*index` on, or NULL. */
static fwr_stage *next_decoder(const fwr_graph_callbacks *graph, int *index) {
    fwr_stage *stage;

    while ((stage = graph->stage_at(graph->pipeline, (*index)++)) && !fwr_stage_source_info(stage))
        continue;
    return stage;
}

static fwr_status check_sources(const fwr_graph_callbacks *graph, double *pre_roll) {
    const fwr_stage *stage;

    for (int i = 0; (stage = graph->stage_at(graph->pipeline, i)); i++) {
        const fwr_stage_kind kind = stage->kind;
        const bool decodes = fwr_stage_source_info(stage) != NULL;
        const fwr_decoder_extent extent =
            decodes ? fwr_decoder_extent_of(stage) : (fwr_decoder_extent){0};

        if ((kind == FWR_STAGE_INPUT || kind == FWR_STAGE_DECODE) &&
            (stage->on_demand || !(extent.in_parts || extent.follows)))
            return fwr_fail(FWR_ERR_USAGE,
                            "%s cannot be cut into parts; take every frame from decoders that "
                            "have .in_parts and are not on demand",
                            stage->name);
        if (!stage->pure && !stage->sink &&
            (kind == FWR_STAGE_KERNEL || kind == FWR_STAGE_LAUNCH || kind == FWR_STAGE_HOST))
            *pre_roll = fmax(*pre_roll, DEFAULT_PREROLL + stage->pre_roll);
    }
    return FWR_OK;
}

/* The shortest input ends the job. 0 if no length is known. */
static int64_t count_frames(const fwr_graph_callbacks *graph) {
    const fwr_stage *decoder;
    int64_t least = 0;

    for (int i = 0; (decoder = next_decoder(graph, &i));) {
        const int64_t frames = fwr_decoder_extent_of(decoder).frames;

        if (frames > 0 && (least == 0 || frames < least))
            least = frames;
    }
    return least;
}

static int64_t next_keyframe(const fwr_stage *decoder, int64_t after, int64_t frames) {
    while (++after < frames && !fwr_decoder_is_key(decoder, after))
        continue;
    return after;
}

/* The first frame of part `number` + 1: the keyframe nearest to an even split that leaves a
 * keyframe for each later part. `keyframes` counts those after the first frame. */
static int64_t keyframe_boundary(const fwr_stage *decoder, int64_t frames, int64_t keyframes,
                                 int number, int count) {
    int64_t cut = 0;

    for (int part = 1; part <= number && part < count; part++) {
        const int64_t even = frames * part / count;

        cut = next_keyframe(decoder, cut, frames);
        for (keyframes--; keyframes > count - 1 - part; keyframes--) {
            const int64_t later = next_keyframe(decoder, cut, frames);

            if (later - even >= even - cut)
                break;
            cut = later;
        }
    }
    return cut;
}

static void split(const fwr_graph_callbacks *graph, const fwr_stage *decoder, int64_t frames,
                  const fwr_part_params *params, fwr_part_plan *plan) {
    const char *name = fwr_stage_source_info(decoder)->name;
    const int number = params->number, count = params->count;
    int64_t keyframes = 0, boundaries[2];

    for (int64_t keyframe = 0; (keyframe = next_keyframe(decoder, keyframe, frames)) < frames;)
        keyframes++;
    if (!fwr_decoder_extent_of(decoder).indexed)
        fwr_notice(graph->log, "%s has no index, so each part reads it from its start", name);
    else if (keyframes + 1 < count)
        fwr_notice(graph->log,
                   "%s has %" PRId64 " keyframe%s for %d parts, so they are cut between keyframes",
                   name, keyframes + 1, keyframes ? "s" : "", count);

    for (int i = 0; i < 2; i++) {
        const int before = number - 1 + i;

        boundaries[i] = before == count || keyframes + 1 < count
                            ? frames * before / count
                            : keyframe_boundary(decoder, frames, keyframes, before, count);
    }
    *plan = (fwr_part_plan){.begin = boundaries[0],
                            .first = boundaries[0],
                            .end = number == count ? INT64_MAX : boundaries[1],
                            .frames = boundaries[1] - boundaries[0]};
}

static bool turns_audio(const fwr_encode_request *request) {
    const fwr_video *video = request->source;
    fwr_source_info *info = video->audio_info ? video->audio_info : video->source_info;
    const fwr_carried_track *track;

    if (!info || !fwr_is_turned(video) || request->params->copy_ambisonics)
        return false;
    for (int i = 0; (track = fwr_source_carried_track(info, i)); i++) {
        if (track->info.sa3d_size)
            return true;
    }
    return false;
}

static double seconds_between(const fwr_stage *decoder, int64_t from, int64_t to) {
    const fwr_rational base = decoder->video.time_base;

    return (double)(fwr_decoder_timestamp(decoder, to) - fwr_decoder_timestamp(decoder, from)) *
           base.num / base.den;
}

/* The timestamp of the frame after the part is where its audio ends. Audio that follows a moving
 * view needs the views of some more. */
static int64_t find_stop(const fwr_stage *decoder, int64_t frames, int64_t end, bool needs_views) {
    int64_t last = end;

    if (end == INT64_MAX)
        return end;
    while (needs_views && last + 1 < frames && seconds_between(decoder, end, last) < AUDIO_POSTROLL)
        last++;
    return last + 1;
}

fwr_status fwr_part_plan_make(const fwr_encode_request *request, fwr_part_plan *plan) {
    const fwr_graph_callbacks *graph = &request->graph;
    const fwr_part_params *params = request->part;
    const fwr_stage *reference = next_decoder(graph, &(int){0});
    double pre_roll = 0;

    if (params->number < 1 || params->number > params->count || params->count > FWR_MAX_PARTS)
        return fwr_fail(FWR_ERR_USAGE,
                        "there is no part %d of %d; they count from 1, to at most %d",
                        params->number, params->count, FWR_MAX_PARTS);
    if (!(params->run_in >= 0))
        return fwr_fail(FWR_ERR_USAGE, "a part's pre-roll (.run_in) cannot be negative");
    FWR_TRY(check_sources(graph, &pre_roll));
    if (!reference)
        return fwr_fail(FWR_ERR_USAGE, "a job in parts needs a decoder; add the part after it");

    const char *name = fwr_stage_source_info(reference)->name;
    const int64_t frames = count_frames(graph);
    if (frames == 0)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "%s does not say how long it is; put it into an MP4, or give a duration",
                        name);
    if (frames < params->count)
        return fwr_fail(FWR_ERR_USAGE,
                        "the job has %" PRId64 " frame%s of %s, too few for %d parts; use fewer",
                        frames, frames == 1 ? "" : "s", name, params->count);
    split(graph, reference, frames, params, plan);
    plan->turns_audio = turns_audio(request);
    plan->stop =
        find_stop(reference, frames, plan->end, plan->turns_audio && request->source->view_moves);

    const double seconds = params->run_in > 0 ? params->run_in : pre_roll;
    const double ticks = seconds * reference->video.time_base.den / reference->video.time_base.num;
    const int64_t first = fwr_decoder_timestamp(reference, plan->first);
    while (plan->begin > 0 &&
           (double)(first - fwr_decoder_timestamp(reference, plan->begin)) < ticks)
        plan->begin--;
    return FWR_OK;
}

void fwr_part_plan_set_range(const fwr_graph_callbacks *graph, int64_t begin, int64_t end) {
    fwr_stage *stage;

    for (int i = 0; (stage = graph->stage_at(graph->pipeline, i)); i++) {
        stage->first_index = begin;
        if (fwr_stage_source_info(stage))
            fwr_decoder_set_range(stage, begin, end);
    }
}

static fwr_status finish_digest(fwr_bytes *text, fwr_status status, char *digest) {
    if (status == FWR_OK)
        status = fwr_bytes_status(text);
    if (status == FWR_OK)
        fwr_digest(text->data, text->size, digest);
    fwr_bytes_free(text);
    return status;
}

static fwr_status add_files(fwr_bytes *text, const fwr_stage *decoder) {
    int64_t count = 0;

    while (fwr_decoder_file(decoder, (int)count))
        count++;
    fwr_bytes_print(text, "%" PRId64 " files\n", count);

    const int64_t sampled = FWR_MIN(count, SAMPLED_FILES);
    for (int64_t i = 0; i < sampled; i++)
        FWR_TRY(fwr_digest_add_file(text, fwr_decoder_file(decoder, (int)(i * count / sampled))));
    return FWR_OK;
}

fwr_status fwr_part_digest_inputs(const fwr_graph_callbacks *graph, char digest[FWR_DIGEST_SIZE]) {
    const fwr_stage *decoder;
    fwr_bytes text = {0};
    fwr_status status = FWR_OK;

    for (int i = 0; status == FWR_OK && (decoder = next_decoder(graph, &i));)
        status = add_files(&text, decoder);
    return finish_digest(&text, status, digest);
}

fwr_status fwr_part_digest_still_sizes(const fwr_graph_callbacks *graph,
                                       char digest[FWR_DIGEST_SIZE]) {
    const fwr_stage *decoder;
    fwr_bytes text = {0};
    fwr_status status = FWR_OK;

    for (int i = 0; (decoder = next_decoder(graph, &i));) {
        const char *path;

        if (!fwr_decoder_still_of_frame(decoder, 0))
            continue;
        for (int file = 0; status == FWR_OK && (path = fwr_decoder_file(decoder, file)); file++)
            status = fwr_digest_add_size(&text, path);
    }
    return finish_digest(&text, status, digest);
}

/* A still that gives several frames counts once. */
static fwr_status add_stills(fwr_bytes *text, const fwr_stage *decoder, const fwr_part_plan *plan) {
    const char *path, *last = NULL;

    for (int64_t number = plan->begin; number < plan->first + plan->frames &&
                                       (path = fwr_decoder_still_of_frame(decoder, number));
         number++) {
        if (path != last)
            FWR_TRY(fwr_digest_add_whole_file(text, path));
        last = path;
    }
    return FWR_OK;
}

fwr_status fwr_part_digest_own_stills(const fwr_graph_callbacks *graph, const fwr_part_plan *plan,
                                      char digest[FWR_DIGEST_SIZE]) {
    const fwr_stage *decoder;
    fwr_bytes text = {0};
    fwr_status status = FWR_OK;

    for (int i = 0; status == FWR_OK && (decoder = next_decoder(graph, &i));)
        status = add_stills(&text, decoder, plan);
    return finish_digest(&text, status, digest);
}

/* Adds the options in sorted order, without `threads`, which depends on the machine. */
static void add_codec_options(fwr_bytes *text, const char *const *options) {
    for (const char *last = "", *least; options; last = least) {
        least = NULL;
        for (const char *const *option = options; *option; option++) {
            if (strcmp(*option, last) > 0 && (!least || strcmp(*option, least) < 0))
                least = *option;
        }
        if (!least)
            return;
        if (!av_strstart(least, "threads=", NULL))
            fwr_bytes_print(text, "%s\n", least);
    }
}

fwr_status fwr_part_digest_options(const fwr_encode_request *request, const fwr_part_plan *plan,
                                   const char *codec, char digest[FWR_DIGEST_SIZE]) {
    const fwr_graph_callbacks *graph = &request->graph;
    const fwr_part_params *params = request->part;
    const fwr_video *source = request->source;
    const fwr_stage *decoder;
    fwr_bytes text = {0};
    fwr_status status = FWR_OK;

    for (int i = 0; (decoder = next_decoder(graph, &i));) {
        const fwr_decoder_extent extent = fwr_decoder_extent_of(decoder);

        fwr_bytes_print(&text, "track %d, %" PRId64 " frames, at %lld\n", extent.track,
                        extent.frames, llround(extent.offset * 1e6));
        if (extent.drift != 0)
            fwr_bytes_print(&text, "drift %lld\n", llround(extent.drift * 1e9));
    }
    fwr_bytes_print(&text, "%s %dx%d at %d/%d\n", codec, source->format.width,
                    source->format.height, source->frame_rate.num, source->frame_rate.den);
    add_codec_options(&text, request->params->options);
    if (request->params->omit_location)
        fwr_bytes_print(&text, "no location\n");
    if (plan->turns_audio)
        fwr_bytes_print(&text, "ambisonics rotated\n");
    fwr_bytes_print(&text, "%s\n", params->settings ? params->settings : "");
    for (const char *const *file = params->files; status == FWR_OK && file && *file; file++)
        status = fwr_digest_add_file(&text, *file);
    return finish_digest(&text, status, digest);
}
