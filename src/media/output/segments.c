/* Opens the playlists and segments of FFmpeg's muxers, by way of their io_open callback. */
#include "media/output/segments.h"

#include "base/arith.h"
#include "base/os/sequence_name.h"
#include "media/ffmpeg/avio_output.h"

#include <libavutil/avstring.h>
#include <libavutil/opt.h>

#include <stdlib.h>
#include <string.h>

/* A muxer writes most files under this suffix, and then renames them itself. */
#define TEMPORARY ".tmp"

enum {
    /* Only playlists are written more than once, and they are among the first files. */
    MAX_OWN_NAMES = 256,
    MAX_DASH_STREAMS = 8 /* whose segments are foreseen */
};

typedef struct open_file {
    struct open_file *next;
    fwr_outfile file;
    fwr_avio_output output;
} open_file;

struct fwr_segments {
    fwr_write_guard guard;
    bool overwrite, ended;
    fwr_first_error error;

    /* A playlist is replaced again and again, so empty files hold the locks: one for it, and one
     * for DASH's default segment names, which are the same for every playlist of a folder. */
    fwr_outfile playlist_lock, folder_lock;

    char *own_names[MAX_OWN_NAMES];
    int own_count;
    open_file *files;

    /* FFmpeg's own, for reading and for other protocols. */
    int (*default_open)(AVFormatContext *format, AVIOContext **io, const char *url, int flags,
                        AVDictionary **options);
    int (*default_close)(AVFormatContext *format, AVIOContext *io);
};

static const char *option(const fwr_segments_params *p, const char *key, const char *otherwise) {
    const AVDictionaryEntry *entry = av_dict_get(p->options, key, NULL, 0);

    return entry ? entry->value : otherwise;
}

typedef struct forecast {
    const fwr_segments_params *params;
    int64_t first; /* segment number */
} forecast;

static fwr_status check_numbered(void *context, const char *path, int64_t number) {
    const forecast *f = context;

    return number < f->first ? FWR_OK
                             : fwr_write_guard_check(f->params->guard, path, f->params->overwrite);
}

/* Checks a name, or every name of a pattern, and frees it. */
static fwr_status check_names(const fwr_segments_params *p, int64_t first, char *pattern) {
    forecast f = {p, first};

    if (!pattern)
        return fwr_out_of_memory();

    const fwr_status status = fwr_is_numbered(pattern)
                                  ? fwr_numbered_visit(pattern, check_numbered, &f)
                                  : check_numbered(&f, pattern, first);
    av_free(pattern);
    return status;
}

static int folder_length(const char *path) {
    return (int)(fwr_path_basename(path) - path);
}

static int stem_length(const char *path) {
    const char *dot = strrchr(fwr_path_basename(path), '.');

    return dot ? (int)(dot - path) : (int)strlen(path);
}

/* As FFmpeg parses the option, which may also be a number. */
static bool has_hls_flag(const fwr_segments_params *p, const char *name) {
    const AVClass *muxer = p->muxer->priv_class;
    const AVOption *all = av_opt_find(&muxer, "hls_flags", NULL, 0, 0);
    const AVOption *flag = all ? av_opt_find(&muxer, name, all->unit, 0, 0) : NULL;
    int flags = 0;

    return flag && av_opt_eval_flags(&muxer, all, option(p, "hls_flags", "0"), &flags) >= 0 &&
           flags & flag->default_val.i64;
}

static fwr_status check_hls(const fwr_segments_params *p) {
    const char *named = option(p, "hls_segment_filename", NULL);
    const int stem = stem_length(p->playlist);
    const bool fmp4 = !strcmp(option(p, "hls_segment_type", ""), "fmp4");
    const bool single = has_hls_flag(p, "single_file");

    if (has_hls_flag(p, "second_level_segment_size") ||
        has_hls_flag(p, "second_level_segment_duration"))
        return fwr_fail(FWR_ERR_USAGE,
                        "%s: with a segment's size or duration in its name, FFmpeg renames it over "
                        "any file, even an input; use hls_flags=second_level_segment_index",
                        p->playlist);
    if (fmp4 && !single && !option(p, "hls_fmp4_init_filename", NULL))
        FWR_TRY(check_names(p, 0,
                            av_asprintf("%.*sinit.mp4", folder_length(p->playlist), p->playlist)));

    /* These number the segments by the clock, or by the old playlist. */
    if (option(p, "strftime", NULL) || option(p, "hls_start_number_source", NULL) ||
        has_hls_flag(p, "append_list"))
        return FWR_OK;
    return check_names(p, strtoll(option(p, "start_number", "0"), NULL, 10),
                       named ? av_strdup(named)
                             : av_asprintf("%.*s%s.%s", stem, p->playlist, single ? "" : "%d",
                                           fmp4 ? "m4s" : "ts"));
}

static bool has_single_dash_files(const fwr_segments_params *p) {
    return !strcmp(p->muxer->name, "dash") &&
           (!av_match_name(option(p, "single_file", "0"), "0,false,no,off") ||
            option(p, "single_file_name", NULL));
}

static bool has_default_dash_names(const fwr_segments_params *p) {
    return !strcmp(p->muxer->name, "dash") && !option(p, "media_seg_name", NULL) &&
           !option(p, "init_seg_name", NULL);
}

static fwr_status check_dash(const fwr_segments_params *p) {
    static const char *const extensions[] = {"m4s", "webm"};
    const int folder = folder_length(p->playlist);

    for (int stream = 0; stream < MAX_DASH_STREAMS; stream++) {
        for (int i = 0; i < FWR_COUNT(extensions); i++) {
            FWR_TRY(check_names(
                p, 0,
                av_asprintf("%.*sinit-stream%d.%s", folder, p->playlist, stream, extensions[i])));
            FWR_TRY(check_names(p, 1,
                                av_asprintf("%.*schunk-stream%d-%%05d.%s", folder, p->playlist,
                                            stream, extensions[i])));
        }
    }
    return FWR_OK;
}

static fwr_status take_lock(fwr_outfile *lock, const char *playlist, const char *name) {
    char *path = av_asprintf("%.*s.%s.lock", folder_length(playlist), playlist, name);
    const fwr_status status = path ? fwr_outfile_open(lock, path, true) : fwr_out_of_memory();

    av_free(path);
    return status == FWR_ERR_OUTPUT
               ? fwr_fail(status, "cannot lock %s: %s", playlist, fwr_last_error())
               : status;
}

static fwr_status claim(fwr_segments *self, const fwr_segments_params *p) {
    FWR_TRY(fwr_write_guard_check(p->guard, p->playlist, p->overwrite));
    FWR_TRY(fwr_check_write_access(p->playlist));
    if (!strcmp(p->muxer->name, "hls"))
        FWR_TRY(check_hls(p));
    if (has_single_dash_files(p))
        return fwr_fail(FWR_ERR_USAGE,
                        "%s: FFmpeg opens DASH's single files itself, with no lock and over any "
                        "file; leave out single_file, or write .m3u8 with hls_flags=single_file",
                        p->playlist);
    if (has_default_dash_names(p)) {
        FWR_TRY(check_dash(p));
        FWR_TRY(take_lock(&self->folder_lock, p->playlist, "chunk-stream"));
    }
    return take_lock(&self->playlist_lock, p->playlist, fwr_path_basename(p->playlist));
}

fwr_status fwr_segments_create(const fwr_segments_params *params, fwr_segments **segments) {
    fwr_segments *self = calloc(1, sizeof *self);

    if (!self)
        return fwr_out_of_memory();

    /* Other encoders' files belong to their threads from now on; their locks protect them. */
    self->guard = *params->guard;
    self->guard.output_count = 0;
    self->overwrite = params->overwrite;

    const fwr_status status = claim(self, params);
    if (status == FWR_OK)
        *segments = self;
    else
        fwr_segments_destroy(self);
    return status;
}

static bool is_own(const fwr_segments *self, const char *path) {
    for (int i = 0; i < self->own_count; i++) {
        if (!strcmp(self->own_names[i], path))
            return true;
    }
    return false;
}

/* Opening and discarding an old file changes nothing, and fails if it is locked or read-only. */
static fwr_status admit(fwr_segments *self, const char *path) {
    fwr_outfile old = {0};
    const bool own = is_own(self, path);

    FWR_TRY(fwr_write_guard_check(&self->guard, path, self->overwrite || own));
    if (own)
        return FWR_OK;
    if (fwr_is_regular_file(path))
        FWR_TRY(fwr_outfile_open(&old, path, true));
    fwr_outfile_discard(&old);

    if (self->own_count < MAX_OWN_NAMES && !(self->own_names[self->own_count++] = strdup(path))) {
        self->own_count--;
        return fwr_out_of_memory();
    }
    return FWR_OK;
}

static fwr_status admit_with_final_name(fwr_segments *self, const char *path) {
    const size_t length = strlen(path), suffix = strlen(TEMPORARY);

    FWR_TRY(admit(self, path));
    if (length <= suffix || strcmp(path + length - suffix, TEMPORARY) != 0)
        return FWR_OK;

    char *renamed = strndup(path, length - suffix);
    const fwr_status status = renamed ? admit(self, renamed) : fwr_out_of_memory();
    free(renamed);
    return status;
}

static fwr_status open_admitted(fwr_segments *self, const char *path, AVIOContext **io) {
    open_file *f = calloc(1, sizeof *f);

    if (!f)
        return fwr_out_of_memory();
    f->output.file = &f->file;

    fwr_status status = fwr_outfile_open(&f->file, path, true);
    if (status == FWR_OK)
        status = fwr_avio_output_open(&f->output, true, f->file.seekable);
    if (status != FWR_OK) {
        fwr_outfile_discard(&f->file);
        free(f);
        return status;
    }
    f->next = self->files;
    self->files = f;
    *io = f->output.io;
    return FWR_OK;
}

/* With single_file, HLS opens its file twice, and writes only through the second context. */
static void release_unused(fwr_segments *self, const char *path) {
    for (open_file *f = self->files; f; f = f->next) {
        if (f->file.open && avio_tell(f->output.io) == 0 && !strcmp(f->file.name, path)) {
            fwr_outfile_discard(&f->file);
            f->output.file = NULL;
        }
    }
}

static int to_code(fwr_segments *self, fwr_status status) {
    fwr_first_error_keep(&self->error, status);
    return status == FWR_OK ? 0 : AVERROR(EIO);
}

/* With append_list the segment may come from an old playlist, and be an input, which stays. */
static int delete_segment(fwr_segments *self, const char *path) {
    if (fwr_write_guard_check(&self->guard, path, true) == FWR_OK)
        fwr_outfile_remove(path);
    return 0;
}

static int io_open(AVFormatContext *format, AVIOContext **io, const char *url, int flags,
                   AVDictionary **options) {
    fwr_segments *self = format->opaque;
    const char *path = url;
    const bool encrypted = av_strstart(path, "crypto:", &path);
    const char *protocol = avio_find_protocol_name(path);

    if (!(flags & AVIO_FLAG_WRITE) || !protocol || strcmp(protocol, "file") != 0)
        return self->default_open(format, io, url, flags, options);
    if (self->ended || self->error.status != FWR_OK)
        return AVERROR(EIO);

    av_strstart(path, "file:", &path);

    const AVDictionaryEntry *method = options ? av_dict_get(*options, "method", NULL, 0) : NULL;
    if (method && !strcmp(method->value, "DELETE"))
        return delete_segment(self, path);
    release_unused(self, path);

    const fwr_status status = admit_with_final_name(self, path);
    if (status == FWR_OK && encrypted)
        return self->default_open(format, io, url, flags, options);
    return to_code(self, status == FWR_OK ? open_admitted(self, path, io) : status);
}

/* A file that failed is removed, so that the muxer cannot rename it over a whole one. */
static int close_file(fwr_segments *self, open_file **link) {
    open_file *f = *link;

    avio_flush(f->output.io);

    fwr_status status = fwr_first_error_status(&f->output.error);
    if (status == FWR_OK && !self->ended)
        status = fwr_outfile_close(&f->file);
    else if (status == FWR_OK)
        fwr_outfile_abandon(&f->file, NULL);
    else
        fwr_outfile_discard(&f->file);

    *link = f->next;
    fwr_avio_output_close(&f->output);
    free(f);
    return to_code(self, status);
}

static int io_close(AVFormatContext *format, AVIOContext *io) {
    fwr_segments *self = format->opaque;

    for (open_file **link = &self->files; *link; link = &(*link)->next) {
        if ((*link)->output.io == io)
            return close_file(self, link);
    }
    return self->default_close(format, io);
}

void fwr_segments_attach(fwr_segments *self, AVFormatContext *format) {
    self->default_open = format->io_open;
    self->default_close = format->io_close2;
    format->opaque = self;
    format->io_open = io_open;
    format->io_close2 = io_close;

    /* Given an HTTP method, HLS deletes through io_open. Else it would call unlink() on a URL. */
    if (!strcmp(format->oformat->name, "hls"))
        av_opt_set(format->priv_data, "method", "PUT", 0);
}

fwr_status fwr_segments_status(const fwr_segments *self) {
    FWR_TRY(fwr_first_error_status(&self->error));
    for (const open_file *f = self->files; f; f = f->next)
        FWR_TRY(fwr_first_error_status(&f->output.error));
    return FWR_OK;
}

void fwr_segments_end(fwr_segments *self) {
    if (!self)
        return;
    self->ended = true;
    fwr_outfile_discard(&self->playlist_lock);
    fwr_outfile_discard(&self->folder_lock);
}

void fwr_segments_destroy(fwr_segments *self) {
    if (!self)
        return;
    fwr_segments_end(self);
    while (self->files)
        close_file(self, &self->files);
    for (int i = 0; i < self->own_count; i++)
        free(self->own_names[i]);
    free(self);
}
