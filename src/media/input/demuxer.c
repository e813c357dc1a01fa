/* Reads packets, from one file after another if there is a chain. */
#include "media/input/demuxer.h"

#include "base/arith.h"
#include "base/os/clock.h"
#include "media/ffmpeg/log.h"
#include "media/input/concat.h"
#include "media/input/demuxer_internal.h"

#include <libavutil/avstring.h>

enum {
    DOUBT_PACKETS = 3
};

#define DEVICE_POLL FWR_MS(2)

bool fwr_demuxer_is(const fwr_demuxer *d, const char *formats) {
    return av_match_list(d->format->iformat->name, formats, ',') > 0;
}

/* A live stream's jumps are left to its receiver, which knows how much time has really passed. */
static bool clock_may_jump(const fwr_demuxer *d) {
    return d->format->iformat->flags & AVFMT_TS_DISCONT && !d->container->live;
}

static bool is_spliced(const fwr_demuxer *d) {
    return d->container->chain && !d->container->chain->joins_bytes;
}

static void discard_other_streams(fwr_demuxer *d) {
    const fwr_input_container *c = d->container;
    const bool video =
        d->use != FWR_DEMUX_AUDIO || clock_may_jump(d) || (is_spliced(d) && !c->sample_table);
    const bool audio = d->use == FWR_DEMUX_AUDIO || !c->seekable;

    for (int i = 0; i < (int)d->format->nb_streams; i++) {
        if (!(video && i == d->video) && !(audio && i == d->audio))
            d->format->streams[i]->discard = AVDISCARD_ALL;
    }
}

static fwr_status probe(fwr_demuxer *d, fwr_input_container *c) {
    FWR_TRY(fwr_demuxer_study(d));
    if (c->live && fwr_demuxer_halted(d))
        return fwr_demuxer_refuse(d, AVERROR_EXIT);
    FWR_TRY(fwr_demuxer_choose(d, c));
    c->format = d->format->iformat;
    c->seekable = d->reader.seekable && !c->live;
    c->sample_table = c->seekable && fwr_demuxer_is(d, "mov");
    c->size = d->reader.size;
    c->id = d->reader.id;
    d->video = c->video;
    d->audio = c->audio;
    return FWR_OK;
}

static fwr_status join(fwr_demuxer *d) {
    const fwr_input_container *c = d->container;

    d->video = is_spliced(d) ? c->chain->parts[d->part].video : c->video;
    d->audio = is_spliced(d) ? c->chain->parts[d->part].audio : c->audio;

    const int needed = FWR_MAX(d->video, d->audio) + 1;
    if ((int)d->format->nb_streams < needed ||
        (d->use != FWR_DEMUX_BYTES && d->use != FWR_DEMUX_TIMESTAMPS))
        FWR_TRY(fwr_demuxer_study(d));
    if ((int)d->format->nb_streams < needed)
        return fwr_fail(FWR_ERR_INPUT, "%s changed while it was read; try again", c->name);
    d->io->direct = d->use == FWR_DEMUX_TIMESTAMPS;
    return FWR_OK;
}

/* Matroska's demuxer skips what it cannot parse, and tells only the log. */
static void heed_complaint(fwr_demuxer *d) {
    const char *complaint = fwr_av_logged_error();

    if (!complaint[0] || !fwr_demuxer_is(d, "matroska"))
        return;
    d->cut_short |= strstr(complaint, "ended prematurely") != NULL;
    d->damaged |= strstr(complaint, "EBML") || strstr(complaint, " element");
    fwr_av_clear_error();
}

static fwr_status open_part(fwr_demuxer *d, fwr_input_container *to_probe) {
    FWR_TRY(fwr_demuxer_open_format(d));
    FWR_TRY(to_probe ? probe(d, to_probe) : join(d));
    discard_other_streams(d);
    heed_complaint(d);
    fwr_av_clear_error();
    return FWR_OK;
}

/* After a failure no file is open. */
static fwr_status enter_part(fwr_demuxer *d, int part) {
    fwr_demuxer_close_format(d);
    d->part = part;

    const fwr_status status = open_part(d, NULL);
    if (status == FWR_OK)
        fwr_splice_begin(d);
    else
        fwr_demuxer_close_format(d);
    return status;
}

static fwr_status create(const fwr_input_container *container, fwr_input_container *to_probe,
                         fwr_demuxer_use use, fwr_demuxer **result) {
    fwr_demuxer *d = av_mallocz(sizeof *d);

    if (!d)
        return fwr_out_of_memory();
    d->container = container;
    d->use = use;
    d->deadline = FWR_NEVER;
    d->splice = (fwr_splice){AV_NOPTS_VALUE, AV_NOPTS_VALUE, .audio_joined = true};

    const fwr_status status = open_part(d, to_probe);
    if (status != FWR_OK)
        fwr_demuxer_close(&d);
    *result = d;
    return status;
}

fwr_status fwr_demuxer_probe(fwr_input_container *container, fwr_demuxer **demuxer) {
    return create(container, container, FWR_DEMUX_VIDEO, demuxer);
}

fwr_status fwr_demuxer_open(const fwr_input_container *container, fwr_demuxer_use use,
                            fwr_demuxer **demuxer) {
    return create(container, NULL, use, demuxer);
}

void fwr_demuxer_close(fwr_demuxer **demuxer) {
    if (*demuxer)
        fwr_demuxer_close_format(*demuxer);
    av_freep(demuxer);
}

/* The sample table says where the next packet lies, so its bytes need not leave the disk. */
static void leave_next_unread(fwr_demuxer *d) {
    const AVIndexEntry *sample =
        avformat_index_get_entry(d->format->streams[d->video], d->samples_read++);

    d->unread_from = d->unread_to = 0;
    if (sample) {
        d->unread_from = sample->pos + (sample->flags & AVINDEX_KEYFRAME ? FWR_DEMUX_HEAD : 0);
        d->unread_to = sample->pos + sample->size;
    }
}

/* Where two broadcast streams were joined, a packet looks incomplete and then the clock jumps. */
static void watch_losses(fwr_demuxer *d, const AVPacket *packet) {
    if (d->doubt)
        d->damaged |= --d->doubt == 0;
    else if (packet->flags & AV_PKT_FLAG_CORRUPT)
        d->doubt = DOUBT_PACKETS;
}

static void mend_clock(fwr_demuxer *d, AVPacket *packet) {
    const bool video = packet->stream_index == d->video;

    if (fwr_discontinuity_mend(video ? &d->video_clock : &d->audio_clock,
                               video ? NULL : &d->video_clock,
                               d->format->streams[packet->stream_index]->time_base, packet))
        d->doubt = 0;
}

static bool ends_early(const fwr_demuxer *d, int code, int64_t before) {
    return code != AVERROR_EOF || d->doubt ||
           (d->use == FWR_DEMUX_TIMESTAMPS &&
            d->samples_read <= avformat_index_get_entries_count(d->format->streams[d->video])) ||
           (d->io && fwr_demuxer_is(d, "yuv4mpegpipe") && avio_tell(d->io) > before);
}

/* Reads a packet of any stream of the file that is open. */
static fwr_status read_any(fwr_demuxer *d, AVPacket *packet) {
    const fwr_input_container *c = d->container;
    const int64_t before = d->io ? avio_tell(d->io) : 0;
    int code;

    av_packet_unref(packet);
    if (d->use == FWR_DEMUX_TIMESTAMPS)
        leave_next_unread(d);
    while ((code = av_read_frame(d->format, packet)) == AVERROR(EAGAIN) && c->live &&
           !fwr_demuxer_halted(d))
        fwr_sleep(DEVICE_POLL);
    heed_complaint(d);

    if (d->timed_out || (!c->seekable && atomic_load(c->stopped)))
        return FWR_END;
    if (d->read_error || atomic_load(c->interrupted))
        return fwr_read_failure(c->name, d->read_error ? d->read_error : -FWR_OS_INTERRUPTED);
    if (code == AVERROR(ENOMEM))
        return fwr_out_of_memory();
    if (code < 0 || (c->sample_table && packet->flags & AV_PKT_FLAG_CORRUPT)) {
        d->cut_short |= ends_early(d, code, before);
        return FWR_END;
    }
    return FWR_OK;
}

static fwr_status read_in_part(fwr_demuxer *d, AVPacket *packet) {
    do {
        FWR_TRY(read_any(d, packet));
    } while (!packet->size || d->format->streams[packet->stream_index]->discard == AVDISCARD_ALL ||
             (packet->stream_index != d->video && packet->stream_index != d->audio));

    if (packet->stream_index == d->video)
        watch_losses(d, packet);
    if (d->use != FWR_DEMUX_BYTES && clock_may_jump(d))
        mend_clock(d, packet);
    return FWR_OK;
}

fwr_status fwr_demuxer_read(fwr_demuxer *d, AVPacket *packet) {
    if (!is_spliced(d))
        return read_in_part(d, packet);
    if (!d->format)
        FWR_TRY(enter_part(d, d->part));

    for (;;) {
        const fwr_status status = read_in_part(d, packet);

        if (status == FWR_END && d->part + 1 < d->container->chain->count)
            FWR_TRY(enter_part(d, d->part + 1));
        else if (status != FWR_OK || fwr_splice_take(d, packet))
            return status;
    }
}

/* A stamp of the whole's video, in a stream of the file that is open. */
static int64_t own_timestamp(const fwr_demuxer *d, int stream, int64_t pts) {
    AVStream *const *streams = d->format->streams;

    return av_rescale_q(pts - d->splice.video_shift,
                        is_spliced(d) ? d->container->chain->video_base
                                      : streams[d->video]->time_base,
                        streams[stream]->time_base);
}

bool fwr_demuxer_seek(fwr_demuxer *d, int64_t position, int64_t pts) {
    const fwr_input_container *c = d->container;

    if (is_spliced(d)) {
        const int part = fwr_concat_part_at(c->chain, position);

        if ((part != d->part || !d->format) && enter_part(d, part) != FWR_OK)
            return false;
    } else if (c->format->flags & AVFMT_TS_DISCONT) {
        return av_seek_frame(d->format, d->video, position, AVSEEK_FLAG_BYTE) >= 0;
    }
    return av_seek_frame(d->format, d->video, own_timestamp(d, d->video, pts),
                         AVSEEK_FLAG_BACKWARD) >= 0;
}

/* Seeking only saves time, so its failure does not matter. */
fwr_status fwr_demuxer_skip_audio(fwr_demuxer *d, int64_t pts) {
    const int part = is_spliced(d) ? fwr_concat_part_shown_at(d->container->chain, pts) : 0;

    if (part)
        FWR_TRY(enter_part(d, part));
    if (d->audio >= 0)
        av_seek_frame(d->format, d->audio, own_timestamp(d, d->audio, pts), AVSEEK_FLAG_BACKWARD);
    return FWR_OK;
}
