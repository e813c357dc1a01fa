/* Selects an input's streams, and reads their packets, from file to file in a concat. */
#include "media/input/demuxer.h"

#include "base/arith.h"
#include "base/os/clock.h"
#include "media/ffmpeg/adts.h"
#include "media/ffmpeg/log.h"
#include "media/ffmpeg/size_limit.h"
#include "media/input/ts_join.h"

#include <libavutil/avstring.h>
#include <libavutil/intreadwrite.h>

#define DEVICE_POLL FWR_MS(2)

enum {
    CORRUPT_GRACE_PACKETS = 3,
    TS_PACKET_SIZE = 188,
    M2TS_PACKET_SIZE = 192,
};

bool fwr_demuxer_is(const fwr_demuxer *d, const char *formats) {
    return av_match_list(d->io.format->iformat->name, formats, ',') > 0;
}

double fwr_demuxer_seconds(const fwr_demuxer *d) {
    const AVStream *stream = fwr_demuxer_stream(d, d->video);

    if (stream->duration > 0)
        return (double)stream->duration * av_q2d(stream->time_base);
    return (double)FWR_MAX(d->io.format->duration, 0) / AV_TIME_BASE;
}

/* A live stream's discontinuities are left to its receiver, which knows the arrival times. */
static bool corrects_discontinuities(const fwr_demuxer *d) {
    return d->io.format->iformat->flags & AVFMT_TS_DISCONT && !d->io.container->live;
}

static bool is_spliced(const fwr_demuxer *d) {
    return d->io.container->concat && !d->io.container->concat->bytewise;
}

/* A file of several JPEG images is a video, unless its extension is that of a photograph. */
static bool is_still(const fwr_demuxer *d) {
    const fwr_input_container *c = d->io.container;

    return d->io.reader.seekable && c->path && !c->live &&
           (fwr_demuxer_is(d, "image2") ||
            (strstr(d->io.format->iformat->name, "_pipe") && fwr_has_image_extension(c->path)));
}

/* Of H.264, FFmpeg learns the pixel format only from a frame that it does not skip, and would read
 * five seconds of packets in search of one. Those are of use only where the header tells no frame
 * rate, or no reordering: B-frames may have been muxed without their timestamps. */
static bool lacks_only_pixel_format(const AVStream *stream) {
    return stream->codecpar->codec_id == AV_CODEC_ID_H264 &&
           stream->codecpar->format == AV_PIX_FMT_NONE && stream->codecpar->video_delay &&
           stream->r_frame_rate.num && stream->avg_frame_rate.num;
}

/* FFmpeg decodes frames to learn what a header leaves out. Where the header has every timestamp,
 * that would only delay the first frame. */
static fwr_status find_stream_info(fwr_demuxer *d) {
    AVFormatContext *format = d->io.format;
    const unsigned count = format->nb_streams;
    AVDictionary **options = NULL;

    for (unsigned i = 0; i < count; i++) {
        const AVCodecParameters *codecpar = format->streams[i]->codecpar;

        FWR_TRY(fwr_check_size(d->io.container->name, codecpar->width, codecpar->height));
    }
    if (fwr_demuxer_is(d, "yuv4mpegpipe") || is_still(d))
        return FWR_OK;
    if (fwr_demuxer_is(d, "mov"))
        options = av_calloc(count, sizeof *options);
    for (unsigned i = 0; options && i < count; i++) {
        av_dict_set(&options[i], "skip_frame", "all", 0);
        /* A placeholder, for the probe only. */
        if (lacks_only_pixel_format(format->streams[i]))
            format->streams[i]->codecpar->format = AV_PIX_FMT_YUV420P;
    }

    const int code = avformat_find_stream_info(format, options);

    for (unsigned i = 0; options && i < count; i++) {
        AVCodecParameters *codecpar = format->streams[i]->codecpar;

        av_dict_free(&options[i]);
        if (codecpar->codec_id == AV_CODEC_ID_H264)
            codecpar->format = AV_PIX_FMT_NONE;
    }
    av_free(options);
    return code < 0 || d->io.read_error ? fwr_demuxer_io_open_error(&d->io, code) : FWR_OK;
}

/* Cover art does not count, nor does a text file, which FFmpeg would render as video. */
static bool is_video(const AVStream *stream) {
    const enum AVCodecID codec = stream->codecpar->codec_id;

    return stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
           !(stream->disposition &
             (AV_DISPOSITION_ATTACHED_PIC | AV_DISPOSITION_TIMED_THUMBNAILS)) &&
           codec != AV_CODEC_ID_ANSI && codec != AV_CODEC_ID_BINTEXT;
}

/* Negative for a stream that is not video. */
static int64_t pixel_count(const AVStream *stream) {
    return is_video(stream) ? (int64_t)stream->codecpar->width * stream->codecpar->height : -1;
}

/* Only the largest tracks count; smaller ones are previews and thumbnails. */
static fwr_status select_video(const AVFormatContext *format, fwr_input_container *c) {
    int64_t largest = 0, first_start = INT64_MAX;

    for (unsigned i = 0; i < format->nb_streams; i++)
        largest = FWR_MAX(largest, pixel_count(format->streams[i]));

    c->tracks = 0;
    for (int i = 0; i < (int)format->nb_streams; i++) {
        const AVStream *stream = format->streams[i];

        if (pixel_count(stream) != largest)
            continue;
        if (c->tracks++ == c->track)
            c->video = i;
        if (stream->start_time == AV_NOPTS_VALUE)
            continue;

        const int64_t start = av_rescale_q(stream->start_time, stream->time_base, AV_TIME_BASE_Q);
        if (start < first_start) {
            first_start = start;
            c->earliest_video = i;
        }
    }
    if (!c->tracks)
        return fwr_fail(FWR_ERR_INPUT, "%s has no video; name a video or an image", c->name);
    if (c->track < 0 || c->track >= c->tracks)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s has no video track %d; it has %d of full size, which count from 0",
                        c->name, c->track, c->tracks);
    if (first_start == INT64_MAX)
        c->earliest_video = c->video;
    return FWR_OK;
}

/* A live stream's audio parameters may still be unknown, and it could then not be muxed. */
static bool is_usable_audio(const fwr_input_container *c, const AVCodecParameters *audio) {
    return audio->codec_id != AV_CODEC_ID_NONE &&
           (!c->live || (audio->sample_rate && audio->ch_layout.nb_channels));
}

/* A transport stream may hold other programs, with their own audio. */
static bool is_in_video_program(AVFormatContext *format, int video, int stream) {
    const AVProgram *program = av_find_program_from_stream(format, NULL, video);

    for (unsigned i = 0; program && i < program->nb_stream_indexes; i++) {
        if ((int)program->stream_index[i] == stream)
            return true;
    }
    return !program;
}

/* Returns how many tracks of the type cannot be read. A live stream's receiver takes one. */
static int select_carried(AVFormatContext *format, fwr_input_container *c, enum AVMediaType type) {
    int unread = 0;

    for (int i = 0; i < (int)format->nb_streams; i++) {
        const AVCodecParameters *codec = format->streams[i]->codecpar;
        const bool known =
            codec->codec_id != AV_CODEC_ID_NONE &&
            (type != AVMEDIA_TYPE_AUDIO || (codec->sample_rate && codec->ch_layout.nb_channels));

        if (codec->codec_type != type ||
            (i != c->audio && !is_in_video_program(format, c->video, i)))
            continue;
        if (i == c->audio ||
            (known && !c->live &&
             c->carried_count + (i < c->audio && type == AVMEDIA_TYPE_AUDIO) < FWR_MAX_CARRIED))
            c->carried[c->carried_count++] = i;
        else
            unread++;
    }
    return unread;
}

static fwr_status select_streams(fwr_demuxer *d, fwr_input_container *c) {
    FWR_TRY(select_video(d->io.format, c));
    c->audio = av_find_best_stream(d->io.format, AVMEDIA_TYPE_AUDIO, -1, c->video, NULL, 0);
    c->audio_unknown =
        c->audio >= 0 && !is_usable_audio(c, fwr_demuxer_stream(d, c->audio)->codecpar);
    if (c->audio < 0 || c->audio_unknown)
        c->audio = -1;
    c->carried_count = 0;
    c->unread_audio = select_carried(d->io.format, c, AVMEDIA_TYPE_AUDIO);
    if (c->audio < 0 && c->carried_count)
        c->audio = c->carried[0];
    c->unread_subtitles = select_carried(d->io.format, c, AVMEDIA_TYPE_SUBTITLE);
    c->still = is_still(d);

    const AVCodecParameters *video = fwr_demuxer_stream(d, c->video)->codecpar;
    return fwr_check_size(c->name, video->width, video->height);
}

static fwr_status probe(fwr_demuxer *d, fwr_input_container *c) {
    FWR_TRY(find_stream_info(d));
    if (c->live && fwr_demuxer_io_should_stop(&d->io))
        return fwr_demuxer_io_open_error(&d->io, AVERROR_EXIT);
    FWR_TRY(select_streams(d, c));
    if (!c->live && fwr_demuxer_is(d, "matroska"))
        FWR_TRY(fwr_find_negative_start(d->io.format, c->video, &d->ahead));
    c->format = d->io.format->iformat;
    c->seekable = d->io.reader.seekable && !c->live;
    c->sample_table = c->seekable && fwr_demuxer_is(d, "mov");
    c->size = d->io.reader.size;
    c->id = d->io.reader.id;
    d->video = c->video;
    d->audio = c->audio;
    return FWR_OK;
}

/* In a later file of a concat, the stream at the same index continues a track if it is alike. */
static bool continues_track(const fwr_demuxer *d) {
    if (d->track.stream >= (int)d->io.format->nb_streams)
        return false;

    const AVCodecParameters *a = d->track.codecpar,
                            *b = fwr_demuxer_stream(d, d->track.stream)->codecpar;
    return a->codec_id == b->codec_id && a->sample_rate == b->sample_rate &&
           a->ch_layout.nb_channels == b->ch_layout.nb_channels;
}

/* For a file that an earlier demuxer has probed. */
static fwr_status use_probed_streams(fwr_demuxer *d) {
    const fwr_input_container *c = d->io.container;

    d->video = is_spliced(d) ? c->concat->files[d->io.file].video : c->video;
    d->audio = is_spliced(d) ? c->concat->files[d->io.file].audio : c->audio;

    if (d->track.codecpar)
        d->audio = d->io.file && is_spliced(d) ? -1 : d->track.stream;

    const int needed = FWR_MAX(d->video, d->audio) + 1;
    if ((int)d->io.format->nb_streams < needed ||
        (d->mode != FWR_DEMUX_BYTES && d->mode != FWR_DEMUX_TIMESTAMPS))
        FWR_TRY(find_stream_info(d));
    if ((int)d->io.format->nb_streams < needed)
        return fwr_fail(FWR_ERR_INPUT, "%s changed while it was read; try again", c->name);
    if (d->track.codecpar && d->audio < 0 && continues_track(d))
        d->audio = d->track.stream;
    d->io.avio->direct = d->mode == FWR_DEMUX_TIMESTAMPS;
    return FWR_OK;
}

/* The stream's place in `d->carried`; -1 if it is not read. A pipe's demuxer reads all tracks. */
static int carried_slot(const fwr_demuxer *d, int stream) {
    const fwr_input_container *c = d->io.container;

    for (int i = 0; !c->seekable && i < c->carried_count; i++) {
        if (c->carried[i] == stream)
            return i;
    }
    return stream == d->audio ? 0 : -1;
}

/* An audio demuxer needs the video too wherever the audio's timestamps depend on it. */
static void discard_other_streams(fwr_demuxer *d) {
    const fwr_input_container *c = d->io.container;
    const bool video = d->mode != FWR_DEMUX_AUDIO || corrects_discontinuities(d) ||
                       (is_spliced(d) && !c->sample_table);
    const bool audio = d->mode == FWR_DEMUX_AUDIO || !c->seekable;

    for (int i = 0; i < (int)d->io.format->nb_streams; i++) {
        if (!(video && i == d->video) && !(audio && carried_slot(d, i) >= 0))
            fwr_demuxer_stream(d, i)->discard = AVDISCARD_ALL;
    }
}

static void set_damaged(fwr_demuxer *d, int64_t from) {
    d->damaged = true;
    fwr_packet_losses_add(&d->losses, from, false);
}

/* The Matroska demuxer skips what it cannot parse, and reports that only in the log. */
static void check_logged_errors(fwr_demuxer *d, bool probing) {
    const char *error = fwr_av_logged_error();

    if (!error[0] || !fwr_demuxer_is(d, "matroska"))
        return;
    d->file_truncated |= strstr(error, "ended prematurely") != NULL;
    d->truncated |= d->file_truncated;
    if (strstr(error, "EBML") || strstr(error, " element")) {
        set_damaged(d, d->losses.complete_until);
        /* While probing, FFmpeg is ahead of the packets that it has given. */
        if (probing && d->io.avio)
            d->losses.resumes_at =
                avio_tell(d->io.avio) +
                (is_spliced(d) ? d->io.container->concat->files[d->io.file].position : 0);
    }
    fwr_av_clear_error();
}

static fwr_status open_file(fwr_demuxer *d, fwr_input_container *to_probe) {
    FWR_TRY(fwr_demuxer_io_open(
        &d->io, d->mode == FWR_DEMUX_TIMESTAMPS ? AVFMT_FLAG_NOPARSE | AVFMT_FLAG_NOFILLIN : 0));
    FWR_TRY(to_probe ? probe(d, to_probe) : use_probed_streams(d));
    discard_other_streams(d);
    check_logged_errors(d, true);
    fwr_av_clear_error();
    return FWR_OK;
}

/* After a failure no file is open. */
static fwr_status switch_to_file(fwr_demuxer *d, int file) {
    fwr_demuxer_io_close(&d->io);
    d->io.file = file;
    d->samples_read = d->corrupt_countdown = 0;
    d->file_truncated = false;

    const fwr_status status = open_file(d, NULL);
    if (status == FWR_OK)
        fwr_splice_enter_file(&d->splice, d->io.container->concat, file,
                              d->mode != FWR_DEMUX_BYTES);
    else
        fwr_demuxer_io_close(&d->io);
    return status;
}

static fwr_status create(const fwr_input_container *container, fwr_input_container *to_probe,
                         fwr_demuxer_mode mode, fwr_demuxer_track track, fwr_demuxer **result) {
    fwr_demuxer *d = av_mallocz(sizeof *d);

    if (!d)
        return fwr_out_of_memory();
    d->io.container = container;
    d->io.deadline = FWR_NEVER;
    d->mode = mode;
    d->track = track;
    d->splice = FWR_SPLICE_INIT;
    fwr_packet_losses_init(&d->losses);
    if (is_spliced(d)) {
        d->splice.audio_stream = track.codecpar ? track.stream : container->audio;
        d->splice.audio_time_base =
            track.codecpar ? track.time_base : container->concat->audio_time_base;
    }

    const fwr_status status = open_file(d, to_probe);
    if (status != FWR_OK)
        fwr_demuxer_close(&d);
    *result = d;
    return status;
}

fwr_status fwr_demuxer_probe(fwr_input_container *container, fwr_demuxer **demuxer) {
    return create(container, container, FWR_DEMUX_VIDEO, (fwr_demuxer_track){0}, demuxer);
}

fwr_status fwr_demuxer_open(const fwr_input_container *container, fwr_demuxer_mode mode,
                            fwr_demuxer **demuxer) {
    return create(container, NULL, mode, (fwr_demuxer_track){0}, demuxer);
}

fwr_status fwr_demuxer_open_track(const fwr_input_container *container, fwr_demuxer_track track,
                                  fwr_demuxer **demuxer) {
    return create(container, NULL, FWR_DEMUX_AUDIO,
                  track.stream == container->audio ? (fwr_demuxer_track){0} : track, demuxer);
}

void fwr_demuxer_close(fwr_demuxer **demuxer) {
    if (!*demuxer)
        return;
    fwr_read_ahead_clear(&(*demuxer)->ahead);
    fwr_demuxer_io_close(&(*demuxer)->io);
    av_freep(demuxer);
}

/* The sample table says where the next packet lies, so its data need not be read from the disk. */
static void skip_next_payload(fwr_demuxer *d) {
    const AVIndexEntry *sample =
        avformat_index_get_entry(fwr_demuxer_stream(d, d->video), d->samples_read++);

    d->io.skip_from = d->io.skip_until = 0;
    if (sample) {
        d->io.skip_from = sample->pos + (sample->flags & AVINDEX_KEYFRAME ? FWR_DEMUX_HEAD : 0);
        d->io.skip_until = sample->pos + sample->size;
    }
}

/* Where the bytes cannot be read again, the flag's place must do: the parser moves it from the
 * last frame of a stream to the one before. */
static bool begins_joined_stream(const fwr_demuxer *d, const AVPacket *packet) {
    const bool gapless = packet->dts != AV_NOPTS_VALUE &&
                         av_sat_sub64(packet->dts, d->next_dts) <= packet->duration / 2;

    if (!(packet->flags & AV_PKT_FLAG_KEY) || !fwr_demuxer_is(d, "mpegts,hls"))
        return false;
    if (d->io.container->seekable && fwr_demuxer_is(d, "mpegts"))
        return fwr_ts_is_join(&d->io, packet->pos, gapless);
    return gapless && d->corrupt_countdown == CORRUPT_GRACE_PACKETS - 1;
}

/* Where two transport streams were joined, a packet shortly before is flagged corrupt. So the flag
 * means damage only if neither a join nor a discontinuity follows within a few packets. */
static void detect_corruption(fwr_demuxer *d, const AVPacket *packet) {
    if (d->corrupt_countdown && begins_joined_stream(d, packet))
        d->corrupt_countdown = 0;
    if (d->corrupt_countdown) {
        if (--d->corrupt_countdown == 0)
            set_damaged(d, d->corrupt_from);
    } else if (packet->flags & AV_PKT_FLAG_CORRUPT) {
        d->corrupt_countdown = CORRUPT_GRACE_PACKETS;
        d->corrupt_from = d->losses.complete_until;
    }
    d->next_dts =
        av_sat_add64(packet->dts != AV_NOPTS_VALUE ? packet->dts : d->next_dts, packet->duration);
}

/* Only the first AAC packet of a PES packet has a timestamp, and a position. FFmpeg extrapolates
 * the others at the sample rate that it probed, even after the rate has changed. */
static void retime_adts(fwr_demuxer *d, AVPacket *packet) {
    const AVStream *stream = fwr_demuxer_stream(d, packet->stream_index);
    fwr_demuxed_audio *audio = &d->carried[carried_slot(d, packet->stream_index)];
    fwr_adts header;

    if (stream->codecpar->codec_id != AV_CODEC_ID_AAC || packet->pts == AV_NOPTS_VALUE ||
        !fwr_adts_parse(packet, &header))
        return;

    const int64_t duration =
        av_rescale_q(header.samples, (AVRational){1, header.sample_rate}, stream->time_base);
    if (packet->duration && FFABS(packet->duration - duration) > 1) {
        if (packet->pos < 0 && audio->has_next_pts)
            packet->pts = packet->dts = audio->next_pts;
        packet->duration = duration;
    }
    audio->next_pts = av_sat_add64(packet->pts, duration);
    audio->has_next_pts = true;
}

static void correct_discontinuity(fwr_demuxer *d, AVPacket *packet) {
    const bool video = packet->stream_index == d->video;
    const AVStream *stream = fwr_demuxer_stream(d, packet->stream_index);

    /* Subtitles have long gaps of their own, so they follow the video. */
    if (stream->codecpar->codec_type == AVMEDIA_TYPE_SUBTITLE) {
        fwr_shift_packet(packet, av_rescale_q(d->video_discontinuity.shift,
                                              fwr_demuxer_stream(d, d->video)->time_base,
                                              stream->time_base));
        return;
    }

    if (fwr_discontinuity_correct(
            video ? &d->video_discontinuity
                  : &d->carried[carried_slot(d, packet->stream_index)].discontinuity,
            video ? NULL : &d->video_discontinuity,
            fwr_demuxer_stream(d, packet->stream_index)->time_base, packet))
        d->corrupt_countdown = 0;
}

/* A cut in a stream that is not read shows only against what the container promises. */
static bool ends_before_last_sample(const fwr_demuxer *d) {
    AVStream *stream = fwr_demuxer_stream(d, d->video);
    const AVIndexEntry *last =
        avformat_index_get_entry(stream, avformat_index_get_entries_count(stream) - 1);

    return d->io.container->sample_table && last && last->pos + last->size > d->io.reader.size;
}

/* An AVI that was written to a pipe states no size. */
static bool ends_inside_riff(fwr_demuxer *d) {
    uint8_t header[8];

    if (!fwr_demuxer_is(d, "avi") || !d->io.reader.seekable ||
        fwr_infile_read(&d->io.reader, 0, header, sizeof header,
                        &d->io.container->interrupt.flags->interrupted) != sizeof header)
        return false;

    const uint32_t size = AV_RL32(header + 4);
    return size != UINT32_MAX && size > d->io.reader.size;
}

static bool ends_inside_ts_packet(const fwr_demuxer *d) {
    const int size = fwr_ts_packet_size(&d->io);

    return !d->io.container->live && d->last_position > 0 &&
           (size == TS_PACKET_SIZE || size == M2TS_PACKET_SIZE) &&
           (d->io.position - d->last_position) % size != 0;
}

/* `before` is the byte position before the read that gave `code`. */
static bool is_truncated(fwr_demuxer *d, int code, int64_t before) {
    return code != AVERROR_EOF || d->corrupt_countdown || ends_before_last_sample(d) ||
           ends_inside_riff(d) || ends_inside_ts_packet(d) ||
           (d->mode == FWR_DEMUX_TIMESTAMPS &&
            d->samples_read <= avformat_index_get_entries_count(fwr_demuxer_stream(d, d->video))) ||
           (d->io.avio && fwr_demuxer_is(d, "yuv4mpegpipe") && avio_tell(d->io.avio) > before);
}

/* Some formats give the packet that was cut as if it were whole. */
static int64_t start_of_cut(const fwr_demuxer *d) {
    if (d->corrupt_countdown)
        return d->corrupt_from;
    return fwr_demuxer_is(d, "mov,matroska,yuv4mpegpipe") ? d->losses.complete_until
                                                          : d->losses.complete_before_last;
}

static fwr_status read_any_stream(fwr_demuxer *d, AVPacket *packet) {
    fwr_demuxer_io *io = &d->io;
    const fwr_input_container *c = io->container;
    const fwr_stop_flags *flags = c->interrupt.flags;
    const int64_t before = io->avio ? avio_tell(io->avio) : 0;
    int code;

    av_packet_unref(packet);
    if (d->mode == FWR_DEMUX_TIMESTAMPS)
        skip_next_payload(d);
    while ((code = fwr_read_ahead_next(&d->ahead, io->format, packet)) == AVERROR(EAGAIN) &&
           c->live && !fwr_demuxer_io_should_stop(io))
        fwr_sleep(DEVICE_POLL);
    check_logged_errors(d, false);

    if (io->timed_out || (!c->seekable && atomic_load(&flags->stopped)))
        return FWR_END;
    if (io->read_error || atomic_load(&flags->interrupted))
        return fwr_read_failure(c->name, io->read_error ? io->read_error : -FWR_OS_INTERRUPTED);
    if (code == AVERROR(ENOMEM))
        return fwr_out_of_memory();
    if (code < 0 || (c->sample_table && packet->flags & AV_PKT_FLAG_CORRUPT)) {
        d->file_truncated |= is_truncated(d, code, before);
        d->truncated |= d->file_truncated;
        if (d->file_truncated)
            fwr_packet_losses_add(&d->losses, start_of_cut(d), true);
        return FWR_END;
    }
    d->last_position = FWR_MAX(d->last_position, packet->pos);
    return FWR_OK;
}

static fwr_status read_in_file(fwr_demuxer *d, AVPacket *packet) {
    do {
        FWR_TRY(read_any_stream(d, packet));
    } while (!packet->size ||
             fwr_demuxer_stream(d, packet->stream_index)->discard == AVDISCARD_ALL ||
             (packet->stream_index != d->video && carried_slot(d, packet->stream_index) < 0));

    if (packet->stream_index == d->video)
        detect_corruption(d, packet);
    else if (fwr_demuxer_is(d, "mpegts,hls"))
        retime_adts(d, packet);
    if (d->mode != FWR_DEMUX_BYTES && corrects_discontinuities(d))
        correct_discontinuity(d, packet);
    return FWR_OK;
}

static fwr_status read_spliced(fwr_demuxer *d, AVPacket *packet) {
    const fwr_concat *concat = d->io.container->concat;

    if (!d->io.format)
        FWR_TRY(switch_to_file(d, d->io.file));

    for (;;) {
        const fwr_status status = read_in_file(d, packet);

        if (status == FWR_END && d->file_truncated)
            fwr_splice_skip_cut(&d->splice, d->io.container->concat, d->io.file);
        if (status == FWR_END && d->io.file + 1 < concat->count)
            FWR_TRY(switch_to_file(d, d->io.file + 1));
        else if (status != FWR_OK ||
                 fwr_splice_packet(&d->splice, concat, d->io.file,
                                   fwr_demuxer_stream(d, packet->stream_index), packet))
            return status;
    }
}

fwr_status fwr_demuxer_read(fwr_demuxer *d, AVPacket *packet) {
    FWR_TRY(is_spliced(d) ? read_spliced(d, packet) : read_in_file(d, packet));
    if (packet->stream_index == d->io.container->video)
        fwr_packet_losses_track(&d->losses, packet);
    return FWR_OK;
}

/* Converts a video PTS of the whole input to a timestamp of a stream in the open file. */
static int64_t stream_timestamp(const fwr_demuxer *d, int stream, int64_t pts) {
    return av_rescale_q(pts - d->splice.video_shift,
                        is_spliced(d) ? d->io.container->concat->video_time_base
                                      : fwr_demuxer_stream(d, d->video)->time_base,
                        fwr_demuxer_stream(d, stream)->time_base);
}

bool fwr_demuxer_seek(fwr_demuxer *d, int64_t position, int64_t pts) {
    const fwr_input_container *c = d->io.container;

    fwr_packet_losses_seek(&d->losses);
    d->corrupt_countdown = 0;
    fwr_read_ahead_clear(&d->ahead);
    if (is_spliced(d)) {
        const int file = fwr_concat_file_at_position(c->concat, position);

        if ((file != d->io.file || !d->io.format) && switch_to_file(d, file) != FWR_OK)
            return false;
    } else if (c->format->flags & (AVFMT_TS_DISCONT | AVFMT_NOTIMESTAMPS)) {
        return av_seek_frame(d->io.format, d->video, position, AVSEEK_FLAG_BYTE) >= 0;
    }
    return av_seek_frame(d->io.format, d->video, stream_timestamp(d, d->video, pts),
                         AVSEEK_FLAG_BACKWARD) >= 0;
}

/* The seek only saves time, so its failure does not matter. */
fwr_status fwr_demuxer_seek_audio(fwr_demuxer *d, int64_t pts) {
    const int file = is_spliced(d) ? fwr_concat_file_at_pts(d->io.container->concat, pts) : 0;

    if (file)
        FWR_TRY(switch_to_file(d, file));
    if (d->audio >= 0)
        av_seek_frame(d->io.format, d->audio, stream_timestamp(d, d->audio, pts),
                      AVSEEK_FLAG_BACKWARD);
    return FWR_OK;
}
