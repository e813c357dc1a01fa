/* Joins a coder to a muxer or to a file per still, and guards the files that it must not replace.
 */
#include "media/encode.h"

#include "base/numbered.h"
#include "media/av_log.h"
#include "media/coder.h"
#include "media/muxer.h"
#include "media/nvenc.h"
#include "media/recipe.h"
#include "media/recording.h"
#include "media/still_tags.h"

#include <libavutil/avstring.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct encode_stage {
    fwr_stage stage;
    fwr_encode_host host;
    fwr_container container;
    char *url;
    const char *name; /* for messages */
    bool overwrite;
    bool numbered, single; /* stills with a number in their name, or without */

    fwr_coder *coder;
    enum AVCodecID codec;
    fwr_muxer *muxer; /* NULL for stills */
    AVPacket *packet;
    fwr_outfile file; /* with numbered stills, the one being written */

    int64_t frames, stills;
    bool broken; /* no more packets can be written */
} encode_stage;

static const fwr_stage_ops encode_ops;

static fwr_status check_not_used(encode_stage *self, const char *path) {
    const fwr_stage *other;

    for (int i = 0; (other = self->host.stage_at(self->host.pipeline, i)); i++) {
        const fwr_recording *recording = fwr_stage_recording(other);

        if (recording && fwr_recording_reads(recording, fwr_outfile_path(path)))
            return fwr_fail(FWR_ERR_USAGE,
                            "%s is the input %s, which is never overwritten; choose another name",
                            strcmp(path, "-") ? path : self->name, recording->name);
        if (other->ops == &encode_ops &&
            fwr_outfile_is(&((const encode_stage *)other)->file, fwr_outfile_path(path)))
            return fwr_fail(FWR_ERR_USAGE, "two encoders would write %s; give each its own file",
                            self->name);
    }
    return FWR_OK;
}

static fwr_status check_existing_still(void *context, const char *path) {
    encode_stage *self = context;

    FWR_TRY(check_not_used(self, path));
    return self->overwrite ? FWR_OK : fwr_outfile_check_free(path);
}

static fwr_status open_next_still(encode_stage *self) {
    char *path = fwr_numbered_path(self->url, self->stills + 1);
    const fwr_status status =
        path ? fwr_outfile_open(&self->file, path, self->overwrite) : fwr_out_of_memory();

    free(path);
    return status;
}

static fwr_status prepare(fwr_stage *stage, const fwr_stage_setup *setup) {
    encode_stage *self = (encode_stage *)stage;

    if (stage->memory == FWR_MEMORY_DEVICE)
        fwr_nvenc_check_pool(setup->inputs[0], self->host.log);

    /* How many stills will come is not known, so any file of the series is in the way. */
    if (self->numbered) {
        FWR_TRY(fwr_numbered_visit(self->url, check_existing_still, self));
        return open_next_still(self);
    }
    FWR_TRY(check_not_used(self, self->url));
    return fwr_outfile_open(&self->file, self->url, self->overwrite);
}

static fwr_status write_still(encode_stage *self, const AVPacket *packet) {
    fwr_outfile *file = &self->file;
    fwr_still_tags tags;

    if (!file->open)
        FWR_TRY(open_next_still(self));
    fwr_still_tags_make(self->codec, &self->stage.video, packet, &tags);

    fwr_status status = fwr_outfile_write(file, 0, packet->data, tags.at);
    if (status == FWR_OK)
        status = fwr_outfile_write(file, file->size, tags.bytes, tags.size);
    if (status == FWR_OK)
        status = fwr_outfile_write(file, file->size, packet->data + tags.at,
                                   (size_t)packet->size - tags.at);
    if (status != FWR_OK) {
        fwr_outfile_cut(file, 0);
        return status;
    }
    self->stills++;
    return fwr_outfile_close(file);
}

/* A NULL frame empties the encoder. */
static fwr_status encode(encode_stage *self, fwr_frame *frame) {
    fwr_status status = fwr_coder_send(self->coder, frame);

    while (status == FWR_OK) {
        status = fwr_coder_receive(self->coder, self->packet);
        if (status == FWR_OK)
            status = self->muxer ? fwr_muxer_write(self->muxer, self->packet)
                                 : write_still(self, self->packet);
        av_packet_unref(self->packet);
    }
    self->broken = status != FWR_END;
    return self->broken ? status : FWR_OK;
}

static fwr_status run(fwr_stage *stage, const fwr_step *step) {
    encode_stage *self = (encode_stage *)stage;

    self->frames++;
    if (self->single && self->frames > 1) {
        if (self->frames == 2) {
            fwr_notice(self->host.log,
                       "%s takes only the first frame; put %%04d in its name to get them all",
                       self->name);
            self->host.sated(self->host.pipeline, stage);
        }
        return FWR_DROPPED;
    }

    const fwr_log *outer = fwr_av_enter(self->host.log);
    const fwr_status status = encode(self, step->inputs[0]);
    fwr_av_leave(outer);
    return status;
}

/* Keeps the first failure and its message, which later work would replace. */
typedef struct outcome {
    fwr_status status;
    char message[FWR_MESSAGE_SIZE];
} outcome;

static void note(outcome *first, fwr_status status) {
    if (first->status != FWR_OK || status == FWR_OK)
        return;
    first->status = status;
    av_strlcpy(first->message, fwr_last_error(), sizeof first->message);
}

static fwr_status finish(fwr_stage *stage, bool complete) {
    encode_stage *self = (encode_stage *)stage;
    const fwr_log *outer = fwr_av_enter(self->host.log);
    outcome first = {FWR_OK, ""};

    /* After an abort too: the frames that the encoder has taken count as delivered. */
    if (self->frames && !self->broken)
        note(&first, encode(self, NULL));
    fwr_coder_close(self->coder);
    self->coder = NULL;

    if (self->muxer)
        note(&first, fwr_muxer_finish(self->muxer));
    note(&first, fwr_outfile_close(&self->file));
    fwr_av_leave(outer);

    if (complete && !self->frames)
        fwr_warn(self->host.log, "%s was not written, as no frame came", self->name);
    return first.status == FWR_OK ? FWR_OK : fwr_fail(first.status, "%s", first.message);
}

static void interrupt(fwr_stage *stage) {
    ((encode_stage *)stage)->file.interrupted = true;
}

static void destroy(fwr_stage *stage) {
    encode_stage *self = (encode_stage *)stage;
    const fwr_log *outer = fwr_av_enter(self->host.log);

    fwr_coder_close(self->coder);
    fwr_muxer_destroy(self->muxer);
    fwr_av_leave(outer);

    fwr_outfile_close(&self->file);
    av_packet_free(&self->packet);
    free(self->url);
    free(self);
}

static const fwr_stage_ops encode_ops = {
    .prepare = prepare,
    .run = run,
    .finish = finish,
    .interrupt = interrupt,
    .destroy = destroy,
};

static fwr_status open_coder(encode_stage *self, const fwr_video *source,
                             const fwr_encoder_params *params) {
    AVDictionary *options = NULL;
    fwr_status status = fwr_options_parse(params->options, &options);
    const fwr_coder_params wanted = {
        .device = self->stage.device,
        .source = source,
        .options = options,
        .still = self->container.still,
        .single = self->single,
        .global_header = self->container.format->flags & AVFMT_GLOBALHEADER,
        .log = self->host.log,
    };

    if (status == FWR_OK)
        status =
            fwr_coder_choose(&wanted, params->codec, self->name, &self->container, &self->coder);
    av_dict_free(&options);
    return status;
}

static void describe_input(encode_stage *self, const fwr_video *source) {
    const fwr_format *from = &source->format, *to = &self->coder->feed.format;
    fwr_stage *stage = &self->stage;
    fwr_sphere *sphere = &stage->video.sphere;

    stage->video = *source;
    stage->video.format = *to;
    stage->memory = self->coder->memory;
    stage->keeps = self->coder->keeps;
    self->codec = self->coder->codec->codec_id;
    av_strlcpy(stage->detail, self->coder->codec->codec->name, sizeof stage->detail);

    if (to->width != from->width || to->height != from->height)
        fwr_notice(self->host.log, "%s needs even sides, so %s is cropped from %dx%d to %dx%d",
                   stage->detail, self->name, from->width, from->height, to->width, to->height);

    /* A whole sphere stays whole: a slit would show more than a stretch by one pixel does. */
    if (sphere->full_width == from->width)
        sphere->full_width = to->width;
    if (sphere->full_height == from->height)
        sphere->full_height = to->height;
}

static fwr_status set_up(encode_stage *self, const fwr_video *source,
                         const fwr_encoder_params *params) {
    self->url = strdup(params->url);
    self->packet = av_packet_alloc();
    if (!self->url || !self->packet)
        return fwr_out_of_memory();

    self->name = strcmp(self->url, "-") ? self->url : "standard output";
    self->overwrite = params->overwrite;
    self->numbered = self->container.still && fwr_is_numbered(self->url);
    self->single = self->container.still && !self->numbered;
    snprintf(self->stage.name, sizeof self->stage.name, "encode %s", av_basename(self->name));

    FWR_TRY(open_coder(self, source, params));
    describe_input(self, source);
    if (source->cubemap && self->container.still)
        fwr_notice(self->host.log, "viewers will show %s flat, as stills have no tag for a cubemap",
                   self->name);
    else if (fwr_is_sphere(source) && !self->container.holds_sphere &&
             strcmp(self->container.format->name, "yuv4mpegpipe") != 0)
        fwr_notice(self->host.log,
                   "players will show %s flat, as %s has no tag for a sphere; write %s", self->name,
                   self->container.extension,
                   self->container.still ? ".jpg or .png" : ".mp4 or .mkv");
    if (self->container.still)
        return FWR_OK;

    const fwr_muxer_params muxing = {self->name, &self->container, &self->stage.video, &self->file,
                                     self->host.log};
    return fwr_muxer_create(&muxing, self->coder->codec, &self->muxer);
}

fwr_status fwr_encode_create(fwr_device *device, const fwr_video *source,
                             const fwr_encoder_params *params, const fwr_container *container,
                             const fwr_encode_host *host, fwr_stage **stage) {
    encode_stage *self = calloc(1, sizeof *self);

    if (!self)
        return fwr_out_of_memory();
    self->stage =
        (fwr_stage){.ops = &encode_ops, .kind = FWR_STAGE_ENCODE, .device = device, .sink = true};
    self->host = *host;
    self->container = *container;

    const fwr_log *outer = fwr_av_enter(host->log);
    const fwr_status status = set_up(self, source, params);
    fwr_av_leave(outer);

    if (status == FWR_OK)
        *stage = &self->stage;
    else
        destroy(&self->stage);
    return status;
}
