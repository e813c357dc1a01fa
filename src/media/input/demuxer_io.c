/* Opens FFmpeg's demuxers, limits what they may open in turn, and explains their failures. */
#include "media/input/demuxer_io.h"

#include "base/arith.h"
#include "base/os/clock.h"
#include "base/redact.h"
#include "media/ffmpeg/log.h"
#include "media/ffmpeg/options.h"
#include "media/ffmpeg/size_limit.h"

#include <libavutil/avstring.h>
#include <libavutil/bprint.h>

/* Some releases of FFmpeg, 6.1.1 among them, fetch these formats' segments by any protocol,
 * whatever protocol_whitelist says. */
#define FORMATS_IGNORING_WHITELIST "dash"

/* These formats open the URLs that they list without calling `io_open`, where we check them. */
#define FORMATS_BYPASSING_IO_OPEN "concat,dash,imf,sdp"

#define FORMATS_OF_PLAYLISTS FORMATS_BYPASSING_IO_OPEN ",hls"

enum {
    IO_BUFFER_SIZE = 32768,
    MAX_HOST_LENGTH = 256,

    /* Microseconds. By default FFmpeg analyses a stream for 5 s, and waits as long for a lost RTP
     * packet. */
    LIVE_ANALYZE_DURATION = 400000,
    LIVE_REORDER_DELAY = 100000,
};

bool fwr_demuxer_io_should_stop(fwr_demuxer_io *io) {
    const fwr_input_interrupt *interrupt = &io->container->interrupt;

    io->timed_out |= io->deadline != FWR_NEVER && fwr_now() > io->deadline;
    return io->timed_out || atomic_load(&interrupt->flags->interrupted) ||
           (!io->reader.seekable && fwr_input_should_stop(interrupt));
}

static int interrupt_callback(void *opaque) {
    return fwr_demuxer_io_should_stop(opaque);
}

static bool is_opened_by_name(const fwr_input_container *c) {
    return c->live && (c->live->network || c->live->device);
}

static bool is_standard_input(const fwr_input_container *c) {
    return !c->path && !fwr_input_bytes_are_set(&c->bytes);
}

static bool spans_files(const fwr_input_container *c) {
    return c->concat && c->concat->bytewise;
}

static int64_t read_at_position(fwr_demuxer_io *io, uint8_t *bytes, int64_t size) {
    const fwr_input_container *c = io->container;
    const atomic_bool *interrupted = &c->interrupt.flags->interrupted;

    if (spans_files(c))
        return fwr_concat_read(c->concat, &io->reader, &io->file, io->position, bytes, (size_t)size,
                               interrupted);
    while (!fwr_infile_is_ready(&io->reader)) {
        if (fwr_demuxer_io_should_stop(io))
            return -FWR_OS_INTERRUPTED;
    }
    return fwr_infile_read(&io->reader, io->position, bytes, (size_t)size, interrupted);
}

static int read_callback(void *opaque, uint8_t *bytes, int size) {
    fwr_demuxer_io *io = opaque;
    const int64_t end = io->position + size;
    int64_t wanted = size;

    if (io->position < io->skip_until && end <= io->skip_until && end <= io->reader.size)
        wanted = FWR_CLAMP(io->skip_from - io->position, 0, size);

    int64_t got = read_at_position(io, bytes, wanted);
    if (got < 0) {
        io->read_error = (int)got;
        return AVERROR(EIO);
    }
    if (got == wanted)
        got = size;
    io->position += got;
    return got ? (int)got : AVERROR_EOF;
}

static int64_t seek_callback(void *opaque, int64_t offset, int whence) {
    fwr_demuxer_io *io = opaque;

    if (whence & AVSEEK_SIZE)
        return spans_files(io->container) ? io->container->size : io->reader.size;
    if ((whence & ~AVSEEK_FORCE) != SEEK_SET || offset < 0)
        return AVERROR(EINVAL);
    io->position = offset;
    return offset;
}

static fwr_status open_reader(fwr_demuxer_io *io, const char *path) {
    const char *name = io->file ? path : io->container->name;

    if (fwr_input_container_open(io->container, path, &io->reader) != FWR_OK) {
        if (path && strstr(path, "://"))
            return fwr_fail(FWR_ERR_INPUT,
                            "there is no file of that name, and only a live input may be a network "
                            "URL; read it as one, or save the stream to a file first");
        if (path && fwr_resembles_url(path))
            return fwr_fail(FWR_ERR_INPUT, "there is no file of that name, and it is no valid URL; "
                                           "write one as SCHEME://HOST");
        return fwr_fail(FWR_ERR_INPUT, "cannot open %s: %s; check its name and permissions", name,
                        fwr_last_error());
    }
    if (io->reader.terminal)
        return fwr_fail(FWR_ERR_INPUT, "%s is a terminal; pipe Y4M into it, or name a file", name);
    if (io->reader.seekable && !io->reader.size)
        return fwr_fail(FWR_ERR_INPUT, "%s is empty; copy or record it again", name);

    uint8_t *buffer = av_malloc(IO_BUFFER_SIZE);
    if (buffer)
        io->avio = avio_alloc_context(buffer, IO_BUFFER_SIZE, 0, io, read_callback, NULL,
                                      io->reader.seekable ? seek_callback : NULL);
    if (!io->avio) {
        av_free(buffer);
        return fwr_out_of_memory();
    }
    return FWR_OK;
}

static fwr_status live_open_error(const fwr_demuxer_io *io, int code) {
    const fwr_input_container *c = io->container;

    if (io->other_server || strstr(fwr_av_logged_error(), "not on whitelist"))
        return fwr_fail(FWR_ERR_INPUT,
                        "%s refers to other URLs, which are not opened unasked; name one of "
                        "them, or if you trust it, give the option protocol_whitelist, such as "
                        "=http,https,tcp,tls,crypto",
                        c->name);
    if (io->timed_out)
        return fwr_fail(FWR_TIMEOUT, "nothing came from %s for %g s", c->name,
                        (double)c->live->timeout / FWR_SECONDS(1));
    if (code == AVERROR_EXIT)
        return fwr_read_failure(c->name, -FWR_OS_INTERRUPTED);
    if (code == AVERROR_HTTP_UNAUTHORIZED || code == AVERROR_HTTP_FORBIDDEN)
        return fwr_fail(FWR_ERR_INPUT, "%s refuses access: %s; check the user and the password",
                        c->name, av_err2str(code));
    if (code == AVERROR_PROTOCOL_NOT_FOUND)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "this FFmpeg lacks the protocol of %s; `ffmpeg -protocols` lists its own",
                        c->name);
    if (c->live->device)
        return fwr_fail(FWR_ERR_INPUT, "cannot open %s as %s: %s; check its name and options",
                        c->name, c->live->format->name, fwr_av_error(code));
    return fwr_fail(FWR_TIMEOUT, "cannot open %s (%s)", c->name, av_err2str(code));
}

fwr_status fwr_demuxer_io_open_error(const fwr_demuxer_io *io, int code) {
    const fwr_input_container *c = io->container;
    const char *name = c->name;

    if (io->read_error)
        return fwr_read_failure(name, io->read_error);
    if (code == AVERROR(ENOMEM))
        return fwr_out_of_memory();
    FWR_TRY(fwr_check_logged_size_error(name));
    if (is_opened_by_name(c))
        return live_open_error(io, code);
    if (!io->position)
        return fwr_fail(FWR_ERR_INPUT, "%s is empty; check the program that writes it", name);
    if (fwr_input_bytes_are_set(&c->bytes) && strstr(fwr_av_logged_error(), "not on whitelist"))
        return fwr_fail(FWR_ERR_INPUT,
                        "%s is a playlist, and bytes may not refer to files or URLs; pass the "
                        "video itself",
                        name);
    if (is_standard_input(c) && !c->live)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s is not Y4M: %s; convert it with `ffmpeg -i FILE -f yuv4mpegpipe -`, or "
                        "read it as a live input",
                        name, fwr_av_error(code));
    if (strstr(fwr_av_logged_error(), "Format not on whitelist"))
        return fwr_fail(FWR_ERR_INPUT,
                        "%s is or names a DASH manifest, which could open any URL; if you trust "
                        "it, convert it with `ffmpeg -i FILE -c copy OUT.mp4`",
                        name);
    if (strstr(fwr_av_logged_error(), "not on whitelist"))
        return fwr_fail(FWR_ERR_INPUT,
                        "%s refers to a network URL, which a file may not do; name that URL "
                        "itself, or if you trust the file, read it as a live input with the "
                        "option protocol_whitelist, such as =file,rtp,udp",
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

static bool has_user_whitelist(const fwr_input_container *c) {
    return c->live && av_dict_get(c->live->options, "protocol_whitelist", NULL, 0);
}

/* Forbids these formats for the input and all that it refers to, except one that the user named.
 * This and the following functions return AVERROR codes. */
static int exclude_formats(const fwr_input_container *c, const char *excluded,
                           AVDictionary **options) {
    const AVInputFormat *chosen = c->live ? c->live->format : NULL;
    void *iterator = NULL;
    AVBPrint names;

    av_bprint_init(&names, 0, AV_BPRINT_SIZE_UNLIMITED);
    for (const AVInputFormat *format; (format = av_demuxer_iterate(&iterator));) {
        if (format == chosen || !av_match_name(format->name, excluded))
            av_bprintf(&names, "%s,", format->name);
    }

    const int code = av_bprint_is_complete(&names)
                         ? av_dict_set(options, "format_whitelist", names.str, 0)
                         : AVERROR(ENOMEM);
    av_bprint_finalize(&names, NULL);
    return code;
}

static int restrict_to_files(const fwr_input_container *c, AVDictionary **options) {
    if (has_user_whitelist(c))
        return 0;

    /* Bytes may come from anywhere, so they are not trusted with this machine's files. */
    if (fwr_input_bytes_are_set(&c->bytes)) {
        const int code = av_dict_set(options, "protocol_whitelist", "none", 0);

        return code < 0 ? code : exclude_formats(c, FORMATS_OF_PLAYLISTS, options);
    }

    const int code = av_dict_set(options, "protocol_whitelist", "file", 0);
    return code < 0 ? code : exclude_formats(c, FORMATS_IGNORING_WHITELIST, options);
}

/* Scheme, host and port. The scheme implies the port where the URL gives none. */
static void origin_of(const char *url, char *origin, size_t size) {
    char scheme[32], host[MAX_HOST_LENGTH];
    int port;

    av_url_split(scheme, sizeof scheme, NULL, 0, host, sizeof host, &port, NULL, 0, url);
    snprintf(origin, size, "%s %s %d", scheme, host, port);
}

static int open_if_same_origin(AVFormatContext *format, AVIOContext **avio, const char *url,
                               int flags, AVDictionary **options) {
    fwr_demuxer_io *io = format->opaque;
    char allowed[2 * MAX_HOST_LENGTH], wanted[2 * MAX_HOST_LENGTH];
    const char *inner = url;

    if (!av_strstart(url, "crypto+", &inner))
        av_strstart(url, "crypto:", &inner);
    origin_of(io->container->path, allowed, sizeof allowed);
    origin_of(inner, wanted, sizeof wanted);
    if (av_strstart(url, "data:", NULL) || !av_strcasecmp(allowed, wanted))
        return io->default_io_open(format, avio, url, flags, options);
    io->other_server = true;
    return AVERROR(EPERM);
}

static int restrict_to_origin(fwr_demuxer_io *io, AVDictionary **options) {
    io->format->opaque = io;
    io->default_io_open = io->format->io_open;
    io->format->io_open = open_if_same_origin;
    return exclude_formats(io->container, FORMATS_BYPASSING_IO_OPEN, options);
}

static int set_live_options(fwr_demuxer_io *io, AVDictionary **options) {
    /* A keyframe's burst of packets is lost by RTSP over UDP, and by a small socket buffer. */
    static const char defaults[] = "rtsp_flags=prefer_tcp,buffer_size=4194304,overrun_nonfatal=1";
    const fwr_live_input *live = io->container->live;
    int code = av_dict_parse_string(options, defaults, "=", ",", 0);

    io->format->max_analyze_duration = LIVE_ANALYZE_DURATION;
    io->format->max_delay = LIVE_REORDER_DELAY;
    if (live->device)
        io->format->flags |= AVFMT_FLAG_NONBLOCK; /* or its reads could not be interrupted */
    if (live->network || live->device)
        io->deadline = fwr_deadline(live->timeout);

    if (code >= 0 && live->network && !has_user_whitelist(io->container))
        code = restrict_to_origin(io, options);
    return code < 0 ? code : av_dict_copy(options, live->options, 0);
}

static int set_options(fwr_demuxer_io *io, AVDictionary **options) {
    const fwr_input_container *c = io->container;
    char rate[32];

    snprintf(rate, sizeof rate, "%d/%d", c->default_rate.num, c->default_rate.den);
    if (av_dict_set(options, "pattern_type", "none", 0) < 0 ||
        (!is_opened_by_name(c) && restrict_to_files(c, options) < 0) ||
        (!(c->live && c->live->device) && av_dict_set(options, "framerate", rate, 0) < 0))
        return AVERROR(ENOMEM);
    return c->live ? set_live_options(io, options) : 0;
}

/* FFmpeg leaves the options that nothing consumed in the dictionary. */
static fwr_status check_unused_options(const fwr_input_container *c, const AVDictionary *unused) {
    for (const AVDictionaryEntry *option = NULL;
         c->live && (option = fwr_options_next(c->live->options, option));) {
        if (av_dict_get(unused, option->key, NULL, 0))
            return fwr_fail(FWR_ERR_USAGE,
                            "%s takes no option %s; FFmpeg's manuals of protocols, formats and "
                            "devices list them",
                            c->name, option->key);
    }
    return FWR_OK;
}

/* NULL lets FFmpeg probe it. */
static const AVInputFormat *forced_format(const fwr_input_container *c) {
    if (c->live)
        return c->live->format;

    /* Insta360's trailer after the picture makes the probe reject the JPEG. */
    if (c->path && av_match_ext(c->path, "insp"))
        return av_find_input_format("jpeg_pipe");
    return is_standard_input(c) ? av_find_input_format("yuv4mpegpipe") : c->format;
}

fwr_status fwr_demuxer_io_open(fwr_demuxer_io *io, int flags) {
    const fwr_input_container *c = io->container;
    const char *path = io->file ? c->concat->files[io->file].path : c->path;

    if (!is_opened_by_name(c))
        FWR_TRY(open_reader(io, path));
    io->format = avformat_alloc_context();
    if (!io->format)
        return fwr_out_of_memory();
    io->format->pb = io->avio;
    io->format->flags |= flags | (io->avio ? AVFMT_FLAG_CUSTOM_IO : 0);
    io->format->interrupt_callback = (AVIOInterruptCB){interrupt_callback, io};

    /* The file name still gives the probe an extension, and a playlist its base directory. */
    const char *name = path ? path : is_standard_input(c) ? "" : c->name;
    char *url = av_asprintf("%s%s", io->avio ? "file:" : "", name);
    AVDictionary *options = NULL;
    int code = url ? set_options(io, &options) : AVERROR(ENOMEM);

    if (code >= 0)
        code = avformat_open_input(&io->format, url, forced_format(c), &options);

    const fwr_status status =
        code < 0 ? fwr_demuxer_io_open_error(io, code) : check_unused_options(c, options);
    av_dict_free(&options);
    av_free(url);
    io->connected_at = fwr_now();
    if (is_opened_by_name(c))
        io->deadline = fwr_deadline(c->live->timeout);
    return status;
}

void fwr_demuxer_io_close(fwr_demuxer_io *io) {
    avformat_close_input(&io->format);
    if (io->avio)
        av_freep(&io->avio->buffer);
    avio_context_free(&io->avio);
    fwr_infile_close(&io->reader);
    io->position = io->skip_from = io->skip_until = 0;
}
