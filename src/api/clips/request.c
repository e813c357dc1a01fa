/* Copies a clip's description, with its frames sorted for decoding. */
#include "api/clips/request.h"

#include "base/error.h"
#include "base/params.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static fwr_status check_clip(const fwr_clip *clip, int frames) {
    const bool named = clip->url && clip->url[0];
    const char *name = named ? clip->url : "the caller's bytes";

    if (!named && !clip->bytes.data && !clip->bytes.read)
        return fwr_fail(FWR_ERR_USAGE, "the clip has no input; set .url or .bytes");
    if (!clip->frames || clip->frame_count != (size_t)frames)
        return fwr_fail(FWR_ERR_USAGE,
                        "the clip of %s has %zu frames, but the loader's have %d; a dense batch "
                        "needs as many in each",
                        name, clip->frames ? clip->frame_count : 0, frames);
    for (int i = 0; i < frames; i++) {
        if (clip->frames[i] < 0)
            return fwr_fail(FWR_ERR_USAGE, "the clip of %s asks for frame %lld; they count from 0",
                            name, (long long)clip->frames[i]);
    }
    return clip->crop ? FWR_CHECK_RESERVED(clip->crop->reserved) : FWR_OK;
}

/* By insertion, since they are nearly always in order already. */
static void sort_frames(fwr_clip_request *r, const int64_t *frames) {
    for (int place = 0; place < r->count; place++) {
        int i = place;

        for (; i > 0 && r->frames[i - 1] > frames[place]; i--) {
            r->frames[i] = r->frames[i - 1];
            r->places[i] = r->places[i - 1];
        }
        r->frames[i] = frames[place];
        r->places[i] = place;
    }
}

fwr_status fwr_clip_request_init(fwr_clip_request *r, const fwr_clip *given,
                                 const fwr_clip_loader_params *params) {
    fwr_clip clip;

    *r = (fwr_clip_request){0};
    FWR_TRY(FWR_READ_PARAMS(&clip, given));
    FWR_TRY(check_clip(&clip, params->frames));

    *r = (fwr_clip_request){.url = strdup(clip.url ? clip.url : ""),
                            .bytes = clip.bytes,
                            .crop = clip.crop ? *clip.crop : params->tensor->crop,
                            .tag = clip.tag,
                            .count = params->frames,
                            .frames = calloc(clip.frame_count, sizeof *r->frames),
                            .places = calloc(clip.frame_count, sizeof *r->places),
                            .seconds = calloc(clip.frame_count, sizeof *r->seconds)};
    if (!r->url || !r->frames || !r->places || !r->seconds)
        return fwr_out_of_memory();
    sort_frames(r, clip.frames);
    return FWR_OK;
}

void fwr_clip_request_free(fwr_clip_request *r) {
    free(r->url);
    free(r->frames);
    free(r->places);
    free(r->error);
    free(r->seconds);
    *r = (fwr_clip_request){0};
}

/* The errors of the device and of the crop do not say which file it was. */
void fwr_clip_request_fail(fwr_clip_request *r, fwr_status status) {
    if (!strstr(fwr_last_error(), r->url))
        fwr_set_error("%s: %s", r->url, fwr_last_error());
    r->status = status;
    r->error = strdup(fwr_last_error());
    r->width = r->height = 0;
    for (int i = 0; i < r->count; i++)
        r->seconds[i] = NAN;
}

fwr_status fwr_clip_request_result(const fwr_clip_request *r, fwr_clip_info *info) {
    const char *error = r->error ? r->error : r->status == FWR_OK ? "" : "out of host memory";
    const fwr_clip_info ours = {.struct_size = sizeof ours,
                                .tag = r->tag,
                                .url = r->url,
                                .error = error,
                                .seconds = r->seconds,
                                .width = r->width,
                                .height = r->height};

    if (info)
        FWR_TRY(fwr_params_write(info, &ours, sizeof ours));
    return r->status == FWR_OK ? FWR_OK : fwr_fail(r->status, "%s", error);
}
