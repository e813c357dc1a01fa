/* Opens an output, routes packets to its muxer or to a file per still, and reconnects after
 * failures. */
#include "media/output/output.h"

#include "base/arith.h"
#include "base/os/clock.h"
#include "base/os/sequence_name.h"
#include "media/ffmpeg/log.h"
#include "media/ffmpeg/options.h"

#include <frameweir/address.h>

#include <libavutil/avstring.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define LIVE_TIMEOUT FWR_SECONDS(10)

/* The backoff before an optional output is reopened. It doubles with each failure. */
#define MIN_BACKOFF FWR_MS(250)
#define MAX_BACKOFF FWR_SECONDS(8)

static bool is_standard_output(const fwr_output *self) {
    return !strcmp(self->url, "-");
}

/* True for a URL or a playlist. */
static bool is_opened_by_ffmpeg(const fwr_output *self) {
    return self->container.is_url ||
           (!self->container.still && self->container.format->flags & AVFMT_NOFILE);
}

static fwr_status call_write(void *output, const void *data, size_t size) {
    fwr_output *self = output;
    const int result = self->write(self->user, data, size);

    if (!result)
        return FWR_OK;
    return fwr_fail(self->optional ? FWR_ERR_OUTPUT : FWR_ERR_CALLBACK,
                    "the .write function of %s returned %d", self->name, result);
}

static fwr_status redirect_to_callback(fwr_output *self, const fwr_encoder_params *params) {
    if (is_opened_by_ffmpeg(self))
        return fwr_fail(FWR_ERR_USAGE,
                        "a .write function cannot stand for a URL or a playlist; leave out .url, "
                        "and name a format such as mpegts");
    self->write = params->write;
    self->user = params->user;
    self->file.redirect = call_write;
    self->file.context = self;
    return FWR_OK;
}

fwr_status fwr_output_init(fwr_output *self, const fwr_encoder_params *params,
                           const fwr_container *container, const fwr_log *log) {
    fwr_mutex_init(&self->mutex);
    self->container = *container;
    /* A playlist is written to be served. */
    self->container.omits_location =
        params->omit_location || (is_opened_by_ffmpeg(self) && !params->send_location);
    self->url = strdup(params->url);
    if (!self->url)
        return fwr_out_of_memory();
    if (params->timeout < FWR_FOREVER)
        return fwr_fail(FWR_ERR_USAGE, "an encoder's timeout cannot be negative");

    av_strlcpy(self->name, is_standard_output(self) ? "standard output" : self->url,
               sizeof self->name);
    fwr_redact(self->name, sizeof self->name, true);
    self->overwrite = params->overwrite;
    self->optional = params->optional;
    self->reconnect = params->reconnect;
    self->copy_ambisonics = params->copy_ambisonics;
    self->numbered = container->still && !params->write && fwr_is_numbered(self->url);
    self->file.live = params->live;
    self->file.keeps_partial = !container->still;
    self->file.timeout = params->timeout ? params->timeout
                         : params->live  ? LIVE_TIMEOUT
                                         : FWR_FOREVER;
    self->network = (fwr_network_output){.url = self->url,
                                         .name = self->name,
                                         .timeout = self->file.timeout,
                                         .interrupted = &self->file.interrupted};
    self->log = log;

    FWR_TRY(fwr_options_parse("format", params->format_options, &self->options));
    if (container->still && self->options)
        return fwr_fail(FWR_ERR_USAGE, "%s is a still, which takes no format option", self->name);
    return params->write ? redirect_to_callback(self, params) : FWR_OK;
}

fwr_status fwr_output_set_streams(fwr_output *self, const fwr_video *video,
                                  const AVCodecParameters *codec, const fwr_audio_source *audio,
                                  fwr_mux_segment *segment) {
    const fwr_container *container = &self->container;

    self->video = video;
    self->codec = codec;
    self->views = calloc(1, sizeof *self->views);
    if (!self->views)
        return fwr_out_of_memory();
    self->views->video = video;

    if (video->cubemap && container->still)
        fwr_notice(self->log, "viewers will show %s flat, as stills have no cubemap metadata",
                   self->name);
    else if (fwr_is_sphere(video) && !container->supports_spherical && !is_opened_by_ffmpeg(self) &&
             strcmp(container->format->name, "yuv4mpegpipe") != 0)
        fwr_notice(
            self->log, "players will show %s flat, as %s has no spherical metadata; write %s",
            self->name, container->extension, container->still ? ".jpg or .png" : ".mp4 or .mkv");
    if (container->still)
        return FWR_OK;

    const fwr_muxer_params params = {.streams = {.name = self->name,
                                                 .container = container,
                                                 .video = video,
                                                 .codec = codec,
                                                 .options = self->options,
                                                 .comment = segment ? segment->comment : NULL,
                                                 .live = self->file.live,
                                                 .copy_ambisonics = self->copy_ambisonics,
                                                 .log = self->log},
                                     .views = self->views,
                                     .audio = audio,
                                     .file = &self->file,
                                     .network = is_opened_by_ffmpeg(self) ? &self->network : NULL,
                                     .segment = segment};
    return fwr_muxer_create(&params, &self->muxer);
}

typedef struct path_check {
    const fwr_output *output;
    const fwr_write_guard *guard;
} path_check;

static fwr_status check_still(void *context, const char *path, int64_t number) {
    const path_check *c = context;

    return number == 0 ? FWR_OK : fwr_write_guard_check(c->guard, path, c->output->overwrite);
}

/* The first still carries the lock of the whole sequence. */
static fwr_status open_sequence(fwr_output *self) {
    char *path = fwr_numbered_path(self->url, 1);
    const fwr_status status =
        path ? fwr_outfile_open(&self->file, path, self->overwrite) : fwr_out_of_memory();

    free(path);
    FWR_TRY(status);
    fwr_outfile_keep_lock(&self->file, &self->sequence_lock);
    return fwr_still_writer_create(self->overwrite, &self->still_writer);
}

fwr_status fwr_output_open(fwr_output *self, const fwr_write_guard *guard) {
    path_check c = {self, guard};

    if (self->container.is_url || self->write)
        return FWR_OK;
    if (is_opened_by_ffmpeg(self))
        return fwr_segments_create(&(fwr_segments_params){self->url, self->container.format,
                                                          self->options, guard, self->overwrite},
                                   &self->network.segments);

    /* The number of stills is unknown, so any existing file of the sequence is a conflict. */
    if (self->numbered) {
        FWR_TRY(fwr_numbered_visit(self->url, check_still, &c));
        return open_sequence(self);
    }
    FWR_TRY(fwr_write_guard_check(guard, self->url, self->overwrite));
    return fwr_outfile_open(&self->file, self->url, self->overwrite);
}

/* A pipe is written here, where an abort can end the wait for its reader. */
static fwr_status write_next_still(fwr_output *self, AVPacket *packet,
                                   fwr_still_metadata *metadata) {
    char *path = fwr_numbered_path(self->url, self->stills_written + 1);

    if (!path)
        return fwr_out_of_memory();

    const bool stream = fwr_outfile_is_stream(path);
    const fwr_status status =
        stream ? fwr_outfile_open(&self->file, path, self->overwrite)
               : fwr_still_writer_submit(self->still_writer, path, packet, metadata);
    free(path);
    return status == FWR_OK && stream ? fwr_still_commit(&self->file, packet, metadata) : status;
}

static fwr_status pass_still(fwr_output *self, const AVPacket *packet,
                             const fwr_still_metadata *metadata) {
    fwr_bytes still = {0};

    fwr_bytes_add(&still, packet->data, metadata->at);
    fwr_bytes_add(&still, metadata->bytes.data, metadata->bytes.size);
    fwr_bytes_add(&still, packet->data + metadata->at, (size_t)packet->size - metadata->at);

    const fwr_status status =
        still.failed ? fwr_out_of_memory() : call_write(self, still.data, still.size);
    fwr_bytes_free(&still);
    return status;
}

static fwr_status write_still(fwr_output *self, AVPacket *packet) {
    const fwr_rational base = self->video->time_base;
    const fwr_view_matrix view =
        fwr_view_history_at(self->views, (double)packet->pts * base.num / base.den);
    fwr_still_metadata metadata = {0};
    fwr_status status = fwr_still_metadata_make(self->codec->codec_id, self->video, packet, &view,
                                                self->container.omits_location, &metadata);

    self->stills_off_track += metadata.off_track;
    if (metadata.xmp_left_out)
        fwr_notice(self->log, "%s leaves out the photograph's XMP, which is too large for a JPEG",
                   self->name);
    if (status == FWR_OK)
        status = self->write       ? pass_still(self, packet, &metadata)
                 : self->file.open ? fwr_still_commit(&self->file, packet, &metadata)
                                   : write_next_still(self, packet, &metadata);
    fwr_bytes_free(&metadata.bytes);
    self->stills_written += status == FWR_OK;
    return status;
}

void fwr_output_add_view(fwr_output *self, const fwr_frame *frame) {
    fwr_view_history_add(self->views, frame);
}

static void set_error(fwr_output *self, fwr_status status) {
    fwr_lock(&self->mutex);
    self->error = (fwr_first_error){0};
    fwr_first_error_keep(&self->error, status);
    fwr_unlock(&self->mutex);
}

fwr_status fwr_output_status(fwr_output *self) {
    fwr_lock(&self->mutex);
    const fwr_status status = fwr_first_error_status(&self->error);
    fwr_unlock(&self->mutex);
    return status;
}

static fwr_status close_all(fwr_output *self, bool complete) {
    fwr_first_error first = {0};

    if (self->muxer)
        fwr_first_error_keep(&first, fwr_muxer_finish(self->muxer));
    fwr_first_error_keep(&first, fwr_still_writer_finish(self->still_writer));
    self->still_writer = NULL;
    if (complete && first.status == FWR_OK)
        fwr_first_error_keep(&first, fwr_outfile_close(&self->file));
    else
        fwr_outfile_abandon(&self->file, self->log);
    fwr_first_error_keep(&first, fwr_outfile_end_lock(&self->sequence_lock, self->name));
    fwr_segments_end(self->network.segments);
    return fwr_first_error_status(&first);
}

/* Only a stream can be reopened. A file would lose what it holds. */
static bool can_reopen(const fwr_output *self) {
    return self->container.is_url || (self->muxer && !is_opened_by_ffmpeg(self) && !self->write &&
                                      !self->file.seekable && !is_standard_output(self));
}

static void handle_failure(fwr_output *self, fwr_status status) {
    const bool stream = can_reopen(self);

    if (self->error.status == FWR_OK)
        fwr_warn(self->log, "%s; going on without it%s", fwr_last_error(),
                 stream ? ", and trying again" : "");
    set_error(self, status);
    close_all(self, false);
    if (self->muxer)
        fwr_muxer_reset(self->muxer);

    /* The backoff is reset only after a stable connection, so a receiver that accepts and then
     * drops gets no more attempts than one that refuses. */
    if (fwr_now() - self->retry_at > self->file.timeout + MAX_BACKOFF)
        self->backoff = 0;
    self->backoff = FWR_CLAMP(2 * self->backoff, MIN_BACKOFF, MAX_BACKOFF);
    self->retry_at = stream ? fwr_now() + self->backoff : FWR_NEVER;
}

bool fwr_output_needs_keyframe(const fwr_output *self) {
    return self->error.status != FWR_OK && fwr_now() >= self->retry_at;
}

bool fwr_output_is_disabled(const fwr_output *self) {
    return self->retry_at == FWR_NEVER;
}

static fwr_status reconnect(fwr_output *self, AVPacket *packet) {
    if (!self->container.is_url)
        FWR_TRY(fwr_outfile_open(&self->file, self->url, false));
    FWR_TRY(fwr_muxer_write(self->muxer, packet));
    set_error(self, FWR_OK);
    fwr_notice(self->log, "%s is back", self->name);
    return FWR_OK;
}

fwr_status fwr_output_write(fwr_output *self, AVPacket *packet) {
    fwr_status status;

    if (self->error.status == FWR_OK) {
        status = self->muxer ? fwr_muxer_write(self->muxer, packet) : write_still(self, packet);
    } else if (packet->flags & AV_PKT_FLAG_KEY && fwr_output_needs_keyframe(self)) {
        status = reconnect(self, packet);
    } else {
        FWR_TRY(self->muxer ? fwr_muxer_skip(self->muxer, packet) : FWR_OK);
        return FWR_DROPPED;
    }
    if (status == FWR_OK && self->reconnect && can_reopen(self))
        self->optional = true;
    if (status != FWR_ERR_OUTPUT || !self->optional)
        return status;
    handle_failure(self, status);
    return FWR_DROPPED;
}

typedef struct stale_stills {
    int64_t written;
    int64_t count, first;
} stale_stills;

static fwr_status count_if_stale(void *context, const char *path, int64_t number) {
    stale_stills *stale = context;

    (void)path;
    if (number > stale->written) {
        stale->count++;
        stale->first = FWR_MIN(stale->first, number);
    }
    return FWR_OK;
}

/* They are the user's to remove, but whatever reads the sequence would take them for its end. */
static void report_stale_stills(const fwr_output *self) {
    stale_stills stale = {.written = self->stills_written, .first = INT64_MAX};

    if (fwr_numbered_visit(self->url, count_if_stale, &stale) == FWR_OK && stale.count)
        fwr_notice(self->log,
                   "%s still has %" PRId64 " older still%s, from number %" PRId64
                   " on; remove %s before you use the sequence",
                   self->name, stale.count, stale.count == 1 ? "" : "s", stale.first,
                   stale.count == 1 ? "it" : "them");
}

fwr_status fwr_output_finish(fwr_output *self, bool complete) {
    const fwr_status status = close_all(self, complete);

    if (self->stills_off_track)
        fwr_warn(self->log,
                 "%s: the GPS track does not cover the time of %" PRId64 " of %" PRId64
                 " still%s%s",
                 self->name, self->stills_off_track, self->stills_written,
                 self->stills_written == 1 ? "" : "s",
                 self->video->source_info->gps_by_capture_time
                     ? "; if the camera's clock is in local time, correct it with --gpx-offset"
                     : "");
    if (status == FWR_OK && self->numbered && self->overwrite && self->stills_written)
        report_stale_stills(self);
    if (status != FWR_ERR_OUTPUT || !self->optional)
        return status;
    set_error(self, status);
    return FWR_OK;
}

void fwr_output_destroy(fwr_output *self) {
    fwr_still_writer_finish(self->still_writer);
    fwr_muxer_destroy(self->muxer);
    free(self->views);
    fwr_segments_destroy(self->network.segments);
    fwr_outfile_abandon(&self->file, self->log);
    fwr_outfile_end_lock(&self->sequence_lock, self->name);
    av_dict_free(&self->options);
    free(self->url);
    fwr_mutex_destroy(&self->mutex);
}
