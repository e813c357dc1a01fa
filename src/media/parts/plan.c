/* Cuts a job at the first input's key frames, and takes its digests. */
#include "media/parts/plan.h"

#include "base/arith.h"
#include "media/decode/stage.h"
#include "media/ffmpeg/source_info.h"

#include <libavutil/avstring.h>

#include <inttypes.h>
#include <math.h>

/* Seconds: ten times the longer of the blend's time constants. */
#define RUN_IN 1.5

enum {
    SAMPLED_FILES = 64 /* of one decoder, which may have a still for each frame */
};

/* The next decoder from `*index` on, or NULL. */
static fwr_stage *next_decoder(const fwr_encode_host *host, int *index) {
    fwr_stage *stage;

    while ((stage = host->stage_at(host->pipeline, (*index)++)) && !fwr_stage_source_info(stage))
        continue;
    return stage;
}

static fwr_status check_sources(const fwr_encode_host *host, bool *remembers) {
    const fwr_stage *stage;

    for (int i = 0; (stage = host->stage_at(host->pipeline, i)); i++) {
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
        *remembers |=
            !stage->pure && !stage->sink &&
            (kind == FWR_STAGE_KERNEL || kind == FWR_STAGE_LAUNCH || kind == FWR_STAGE_HOST);
    }
    return FWR_OK;
}

/* The shortest input ends the job. 0 if no length is known. */
static int64_t count_frames(const fwr_encode_host *host) {
    const fwr_stage *decoder;
    int64_t least = 0;

    for (int i = 0; (decoder = next_decoder(host, &i));) {
        const int64_t frames = fwr_decoder_extent_of(decoder).frames;

        if (frames > 0 && (least == 0 || frames < least))
            least = frames;
    }
    return least;
}

static int64_t next_key(const fwr_stage *decoder, int64_t after, int64_t frames) {
    while (++after < frames && !fwr_decoder_is_key(decoder, after))
        continue;
    return after;
}

/* Where part `number` + 1 begins: at the key frame nearest its even share, that leaves one for each
 * later part. There are `keys` after the first frame. */
static int64_t cut_at_key(const fwr_stage *decoder, int64_t frames, int64_t keys, int number,
                          int count) {
    int64_t cut = 0;

    for (int part = 1; part <= number && part < count; part++) {
        const int64_t even = frames * part / count;

        cut = next_key(decoder, cut, frames);
        for (keys--; keys > count - 1 - part; keys--) {
            const int64_t later = next_key(decoder, cut, frames);

            if (later - even >= even - cut)
                break;
            cut = later;
        }
    }
    return cut;
}

static void cut(const fwr_encode_host *host, const fwr_stage *decoder, int64_t frames,
                const fwr_part_params *params, fwr_part_plan *plan) {
    const char *name = fwr_stage_source_info(decoder)->name;
    const int number = params->number, count = params->count;
    int64_t keys = 0, cuts[2];

    for (int64_t key = 0; (key = next_key(decoder, key, frames)) < frames;)
        keys++;
    if (!fwr_decoder_extent_of(decoder).indexed)
        fwr_notice(host->log, "%s cannot be entered midway, so each part decodes it from its start",
                   name);
    else if (keys + 1 < count)
        fwr_notice(host->log,
                   "%s has %" PRId64
                   " key frame%s for %d parts, so they are cut between key frames",
                   name, keys + 1, keys ? "s" : "", count);

    for (int i = 0; i < 2; i++) {
        const int before = number - 1 + i;

        cuts[i] = before == count || keys + 1 < count
                      ? frames * before / count
                      : cut_at_key(decoder, frames, keys, before, count);
    }
    *plan =
        (fwr_part_plan){cuts[0], cuts[0], number == count ? INT64_MAX : cuts[1], cuts[1] - cuts[0]};
}

fwr_status fwr_part_plan_make(const fwr_encode_host *host, const fwr_part_params *params,
                              fwr_part_plan *plan) {
    const fwr_stage *leader = next_decoder(host, &(int){0});
    bool remembers = false;

    if (params->number < 1 || params->number > params->count || params->count > FWR_MAX_PARTS)
        return fwr_fail(FWR_ERR_USAGE,
                        "there is no part %d of %d; they count from 1, to at most %d",
                        params->number, params->count, FWR_MAX_PARTS);
    if (!(params->run_in >= 0))
        return fwr_fail(FWR_ERR_USAGE, "a part's run-in cannot be negative");
    FWR_TRY(check_sources(host, &remembers));
    if (!leader)
        return fwr_fail(FWR_ERR_USAGE, "a job in parts needs a decoder; add the part after it");

    const char *name = fwr_stage_source_info(leader)->name;
    const int64_t frames = count_frames(host);
    if (frames == 0)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "%s does not say how long it is; put it into an MP4, or give a duration",
                        name);
    if (frames < params->count)
        return fwr_fail(FWR_ERR_USAGE,
                        "the job has %" PRId64 " frame%s of %s, too few for %d parts; use fewer",
                        frames, frames == 1 ? "" : "s", name, params->count);
    cut(host, leader, frames, params, plan);

    const double seconds = params->run_in > 0 ? params->run_in : remembers ? RUN_IN : 0;
    const double ticks = seconds * leader->video.time_base.den / leader->video.time_base.num;
    const int64_t first = fwr_decoder_timestamp(leader, plan->first);
    while (plan->begin > 0 && (double)(first - fwr_decoder_timestamp(leader, plan->begin)) < ticks)
        plan->begin--;
    return FWR_OK;
}

void fwr_part_plan_narrow(const fwr_encode_host *host, int64_t begin, int64_t end) {
    fwr_stage *stage;

    for (int i = 0; (stage = host->stage_at(host->pipeline, i)); i++) {
        stage->first_index = begin;
        if (fwr_stage_source_info(stage))
            fwr_decoder_narrow(stage, begin, end);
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

fwr_status fwr_part_digest_inputs(const fwr_encode_host *host, char digest[FWR_DIGEST_SIZE]) {
    const fwr_stage *decoder;
    fwr_bytes text = {0};
    fwr_status status = FWR_OK;

    for (int i = 0; status == FWR_OK && (decoder = next_decoder(host, &i));)
        status = add_files(&text, decoder);
    return finish_digest(&text, status, digest);
}

/* The order of the options does not matter, nor do those that suit the encoder to a machine. */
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

fwr_status fwr_part_digest_options(const fwr_encode_host *host, const fwr_part_params *params,
                                   const fwr_encoder_params *encoder, const fwr_video *source,
                                   const char *codec, char digest[FWR_DIGEST_SIZE]) {
    const fwr_stage *decoder;
    fwr_bytes text = {0};
    fwr_status status = FWR_OK;

    for (int i = 0; (decoder = next_decoder(host, &i));) {
        const fwr_decoder_extent extent = fwr_decoder_extent_of(decoder);

        fwr_bytes_print(&text, "track %d, %" PRId64 " frames, at %lld\n", extent.track,
                        extent.frames, llround(extent.offset * 1e6));
    }
    fwr_bytes_print(&text, "%s %dx%d at %d/%d\n", codec, source->format.width,
                    source->format.height, source->frame_rate.num, source->frame_rate.den);
    add_codec_options(&text, encoder->options);
    fwr_bytes_print(&text, "%s\n", params->settings ? params->settings : "");
    for (const char *const *file = params->files; status == FWR_OK && file && *file; file++)
        status = fwr_digest_add_file(&text, *file);
    return finish_digest(&text, status, digest);
}
