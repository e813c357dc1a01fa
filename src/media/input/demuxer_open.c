/* Opens FFmpeg's demuxers over our own reader, and says why one does not open. */
#include "base/arith.h"
#include "base/os/clock.h"
#include "media/ffmpeg/log.h"
#include "media/ffmpeg/options.h"
#include "media/ffmpeg/size_limit.h"
#include "media/input/concat.h"
#include "media/input/demuxer_internal.h"

#include <libavutil/avstring.h>
#include <libavutil/bprint.h>

/* Some releases of FFmpeg, 6.1.1 among them, fetch this format's pieces by any protocol, whichever
 * are allowed. */
#define HEEDLESS_FORMATS "dash"

enum {
    IO_BUFFER = 32768
};

bool fwr_demuxer_halted(fwr_demuxer *d) {
    const fwr_input_container *c = d->container;

    d->timed_out |= d->deadline != FWR_NEVER && fwr_now() > d->deadline;
    return d->timed_out || atomic_load(c->interrupted) ||
           (!d->reader.seekable &&
            (atomic_load(c->stopped) || fwr_is_interrupted(&c->interrupt_cb)));
}

static int is_halted(void *opaque) {
    return fwr_demuxer_halted(opaque);
}

static bool spans_files(const fwr_demuxer *d) {
    return d->container->chain && d->container->chain->joins_bytes;
}

static int64_t read_at(fwr_demuxer *d, uint8_t *bytes, int64_t size) {
    const fwr_input_container *c = d->container;

    if (spans_files(d))
        return fwr_concat_read(c, &d->reader, &d->part, d->position, bytes, (size_t)size);
    while (!fwr_infile_is_ready(&d->reader)) {
        if (fwr_demuxer_halted(d))
            return -FWR_OS_INTERRUPTED;
    }
    return fwr_infile_read(&d->reader, d->position, bytes, (size_t)size, c->interrupted);
}

static int read_bytes(void *opaque, uint8_t *bytes, int size) {
    fwr_demuxer *d = opaque;
    const int64_t end = d->position + size;
    int64_t wanted = size;

    if (d->position < d->unread_to && end <= d->unread_to && end <= d->reader.size)
        wanted = FWR_CLAMP(d->unread_from - d->position, 0, size);

    int64_t got = read_at(d, bytes, wanted);
    if (got < 0) {
        d->read_error = (int)got;
        return AVERROR(EIO);
    }
    if (got == wanted)
        got = size;
    d->position += got;
    return got ? (int)got : AVERROR_EOF;
}

static int64_t seek_bytes(void *opaque, int64_t offset, int whence) {
    fwr_demuxer *d = opaque;

    if (whence & AVSEEK_SIZE)
        return spans_files(d) ? d->container->size : d->reader.size;
    if ((whence & ~AVSEEK_FORCE) != SEEK_SET || offset < 0)
        return AVERROR(EINVAL);
    d->position = offset;
    return offset;
}

fwr_status fwr_read_failure(const char *name, int64_t result) {
    if (result == -FWR_OS_INTERRUPTED)
        return fwr_fail(FWR_CANCELLED, "reading %s was interrupted", name);
    return fwr_fail(FWR_ERR_INPUT, "cannot read %s: %s; check the disk that it is on", name,
                    fwr_os_error_text((fwr_os_error)-result));
}

static bool is_opened_by_name(const fwr_input_container *c) {
    return c->live && (c->live->network || c->live->device);
}

static fwr_status open_reader(fwr_demuxer *d, const char *path) {
    const char *name = d->part ? path : d->container->name;

    if (fwr_infile_open(&d->reader, path) != FWR_OK) {
        if (path && strstr(path, "://"))
            return fwr_fail(FWR_ERR_INPUT,
                            "there is no file of that name, and only a live input may be a network "
                            "address; read it as one, or save the stream to a file first");
        return fwr_fail(FWR_ERR_INPUT, "cannot open %s: %s; check its name and rights", name,
                        fwr_last_error());
    }
    if (d->reader.terminal)
        return fwr_fail(FWR_ERR_INPUT, "%s is a terminal; pipe Y4M into it, or name a file", name);
    if (d->reader.seekable && !d->reader.size)
        return fwr_fail(FWR_ERR_INPUT, "%s is empty; copy or record it again", name);

    uint8_t *buffer = av_malloc(IO_BUFFER);
    if (buffer)
        d->io = avio_alloc_context(buffer, IO_BUFFER, 0, d, read_bytes, NULL,
                                   d->reader.seekable ? seek_bytes : NULL);
    if (!d->io) {
        av_free(buffer);
        return fwr_out_of_memory();
    }
    return FWR_OK;
}

fwr_status fwr_demuxer_refuse(const fwr_demuxer *d, int code) {
    const fwr_input_container *c = d->container;
    const char *name = c->name;

    if (d->read_error)
        return fwr_read_failure(name, d->read_error);
    if (code == AVERROR(ENOMEM))
        return fwr_out_of_memory();
    FWR_TRY(fwr_check_logged_size_error(name));
    if (is_opened_by_name(c))
        return fwr_demuxer_refuse_live(d, code);
    if (!d->position)
        return fwr_fail(FWR_ERR_INPUT, "%s is empty; check the program that writes it", name);
    if (!c->path && !c->live)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s is not Y4M: %s; convert it with `ffmpeg -i FILE -f yuv4mpegpipe -`, or "
                        "read it as a live input",
                        name, fwr_av_error(code));
    if (strstr(fwr_av_logged_error(), "Format not on whitelist"))
        return fwr_fail(
            FWR_ERR_INPUT,
            "%s is or names a DASH manifest, which could open any address; if you trust "
            "it, convert it with `ffmpeg -i FILE -c copy OUT.mp4`",
            name);
    if (strstr(fwr_av_logged_error(), "not on whitelist"))
        return fwr_fail(FWR_ERR_INPUT,
                        "%s refers to a network address, which a file may not do; name that "
                        "address itself, or if you trust the file, read it as a live input with "
                        "the option protocol_whitelist, such as =file,rtp,udp",
                        name);
    if (strstr(fwr_av_logged_error(), "moov atom"))
        return fwr_fail(FWR_ERR_INPUT,
                        "%s has no index, so it is no MP4 or was never finished; copy it again, or "
                        "let the camera repair it",
                        name);
    return fwr_fail(FWR_ERR_INPUT,
                    "cannot open %s as a video or an image: %s; check that it is one, and complete",
                    name, fwr_av_error(code));
}

bool fwr_demuxer_is_trusted(const fwr_demuxer *d) {
    const fwr_live_access *live = d->container->live;

    return live && av_dict_get(live->options, "protocol_whitelist", NULL, 0);
}

int fwr_demuxer_bar_formats(const fwr_demuxer *d, const char *barred, AVDictionary **options) {
    const AVInputFormat *chosen = d->container->live ? d->container->live->format : NULL;
    void *place = NULL;
    AVBPrint names;

    av_bprint_init(&names, 0, AV_BPRINT_SIZE_UNLIMITED);
    for (const AVInputFormat *format; (format = av_demuxer_iterate(&place));) {
        if (format == chosen || !av_match_name(format->name, barred))
            av_bprintf(&names, "%s,", format->name);
    }

    const int code = av_bprint_is_complete(&names)
                         ? av_dict_set(options, "format_whitelist", names.str, 0)
                         : AVERROR(ENOMEM);
    av_bprint_finalize(&names, NULL);
    return code;
}

static int keep_to_files(const fwr_demuxer *d, AVDictionary **options) {
    if (fwr_demuxer_is_trusted(d))
        return 0;

    const int code = av_dict_set(options, "protocol_whitelist", "file", 0);
    return code < 0 ? code : fwr_demuxer_bar_formats(d, HEEDLESS_FORMATS, options);
}

static int set_options(fwr_demuxer *d, AVDictionary **options) {
    const fwr_input_container *c = d->container;
    char rate[32];

    snprintf(rate, sizeof rate, "%d/%d", c->default_rate.num, c->default_rate.den);
    if (av_dict_set(options, "pattern_type", "none", 0) < 0 ||
        (!is_opened_by_name(c) && keep_to_files(d, options) < 0) ||
        (!(c->live && c->live->device) && av_dict_set(options, "framerate", rate, 0) < 0))
        return AVERROR(ENOMEM);
    return c->live ? fwr_demuxer_tune_live(d, options) : 0;
}

/* FFmpeg leaves in the dictionary what nothing took. */
static fwr_status check_taken(const fwr_input_container *c, const AVDictionary *left) {
    for (const AVDictionaryEntry *option = NULL;
         c->live && (option = fwr_options_next(c->live->options, option));) {
        if (av_dict_get(left, option->key, NULL, 0))
            return fwr_fail(FWR_ERR_USAGE,
                            "%s takes no option %s; FFmpeg's manuals of protocols, formats and "
                            "devices list them",
                            c->name, option->key);
    }
    return FWR_OK;
}

static const AVInputFormat *format_of(const fwr_input_container *c) {
    if (c->live)
        return c->live->format;
    return c->path ? c->format : av_find_input_format("yuv4mpegpipe");
}

fwr_status fwr_demuxer_open_format(fwr_demuxer *d) {
    const fwr_input_container *c = d->container;
    const char *path = d->part ? c->chain->parts[d->part].path : c->path;

    if (!is_opened_by_name(c))
        FWR_TRY(open_reader(d, path));
    d->format = avformat_alloc_context();
    if (!d->format)
        return fwr_out_of_memory();
    d->format->pb = d->io;
    if (d->io)
        d->format->flags |= AVFMT_FLAG_CUSTOM_IO;
    d->format->interrupt_callback = (AVIOInterruptCB){is_halted, d};
    if (d->use == FWR_DEMUX_TIMESTAMPS)
        d->format->flags |= AVFMT_FLAG_NOPARSE | AVFMT_FLAG_NOFILLIN;

    /* A file's name gives the probe its extension, and a playlist its folder. */
    char *url = av_asprintf("%s%s", d->io ? "file:" : "", path ? path : "");
    AVDictionary *options = NULL;
    int code = url ? set_options(d, &options) : AVERROR(ENOMEM);

    if (code >= 0)
        code = avformat_open_input(&d->format, url, format_of(c), &options);

    const fwr_status status = code < 0 ? fwr_demuxer_refuse(d, code) : check_taken(c, options);
    av_dict_free(&options);
    av_free(url);
    d->connected_at = fwr_now();
    if (is_opened_by_name(c))
        d->deadline = fwr_deadline(c->live->timeout);
    return status;
}

void fwr_demuxer_close_format(fwr_demuxer *d) {
    avformat_close_input(&d->format);
    if (d->io)
        av_freep(&d->io->buffer);
    avio_context_free(&d->io);
    fwr_infile_close(&d->reader);
    d->position = d->unread_from = d->unread_to = 0;
    d->samples_read = d->doubt = 0;
}
