/* Reads audio packets up to the end of the video, and stream-copies or transcodes them. */
#include "media/output/audio_output.h"

#include "base/error.h"
#include "media/ffmpeg/adts.h"
#include "media/ffmpeg/log.h"
#include "media/output/subtitle_convert.h"

#include <libavcodec/bsf.h>

#include <stdlib.h>

/* A camera's audio runs a little past its last frame. */
enum {
    TAIL_TIME = 250000, /* microseconds */
    TAIL_PACKETS = 128
};

enum {
    AAC_LC = 1 /* the profile, whose name differs between FFmpeg's releases */
};

struct fwr_audio_output {
    fwr_audio_source source;
    AVPacket *tail[TAIL_PACKETS];
    int tail_count, tail_taken;
    bool tail_read;
    bool peeked; /* `packet` is the first of the source */

    AVCodecParameters *codec;
    AVRational time_base;
    AVPacket *packet;

    AVBSFContext *filter;            /* for stream copy */
    fwr_audio_transcoder transcoder; /* for transcoding */
    fwr_subtitle_converter subtitles;

    /* ADTS may change its rate or channels, but a container with a global header cannot. From the
     * first change on, the copy goes through the transcoder, back to the format of `adts`. */
    const fwr_container *container;
    bool watches_adts;
    fwr_adts adts;
    int64_t copied_until;
};

/* AAC from MPEG-TS has ADTS headers, which FFmpeg strips by itself for every container but a
 * fragmented MP4. */
static fwr_status open_copy(fwr_audio_output *track, const fwr_audio_source *source, bool mp4) {
    const bool adts =
        mp4 && source->codec->codec_id == AV_CODEC_ID_AAC && !source->codec->extradata_size;
    int code = av_bsf_list_parse_str(adts ? "aac_adtstoasc" : NULL, &track->filter);

    if (code >= 0)
        code = avcodec_parameters_copy(track->filter->par_in, source->codec);
    if (code >= 0) {
        track->filter->time_base_in = track->time_base = source->time_base;
        code = av_bsf_init(track->filter);
    }
    if (code >= 0)
        code = avcodec_parameters_copy(track->codec, track->filter->par_out);
    track->codec->codec_tag = 0;

    /* The headers of HE-AAC differ from its parameters, so there the first one sets the format. */
    const int channels = source->codec->ch_layout.nb_channels;
    track->watches_adts = source->codec->codec_id == AV_CODEC_ID_AAC &&
                          !source->codec->extradata_size &&
                          track->container->format->flags & AVFMT_GLOBALHEADER;
    if (source->codec->profile == AAC_LC && (channels <= 2 || channels == 6))
        track->adts = (fwr_adts){.sample_rate = source->codec->sample_rate, .channels = channels};
    track->copied_until = INT64_MIN;
    return fwr_av_require(code);
}

static fwr_status open_transcode(fwr_audio_output *track, const fwr_audio_source *source,
                                 const fwr_audio_encoding *encoding) {
    FWR_TRY(fwr_audio_transcoder_open(&track->transcoder, source->codec, source->info,
                                      source->time_base, track->container, encoding));
    track->time_base = track->transcoder.encoder->time_base;
    return fwr_av_require(avcodec_parameters_from_context(track->codec, track->transcoder.encoder));
}

static fwr_status open_subtitles(fwr_audio_output *track, const fwr_audio_source *source) {
    track->time_base = FWR_SUBTITLE_TIME_BASE;
    return fwr_subtitle_converter_open(&track->subtitles, source->codec, source->time_base,
                                       track->container, track->codec);
}

fwr_status fwr_audio_output_open(const fwr_audio_source *source, const fwr_container *container,
                                 const fwr_audio_encoding *encoding, fwr_audio_output **result) {
    fwr_audio_output *track = calloc(1, sizeof *track);
    fwr_status status;

    if (!track)
        return fwr_out_of_memory();
    track->source = *source;
    track->container = container;
    track->codec = avcodec_parameters_alloc();
    track->packet = av_packet_alloc();

    if (!track->codec || !track->packet)
        status = fwr_out_of_memory();
    else if (source->codec->codec_type == AVMEDIA_TYPE_SUBTITLE)
        status = open_subtitles(track, source);
    else if (!encoding)
        status = open_copy(track, source, container->mp4);
    else
        status = open_transcode(track, source, encoding);

    if (status == FWR_OK)
        *result = track;
    else
        fwr_audio_output_close(track);
    return status;
}

void fwr_audio_output_close(fwr_audio_output *track) {
    if (!track)
        return;
    for (int i = 0; i < TAIL_PACKETS; i++)
        av_packet_free(&track->tail[i]);
    avcodec_parameters_free(&track->codec);
    av_packet_free(&track->packet);
    av_bsf_free(&track->filter);
    fwr_audio_transcoder_close(&track->transcoder);
    fwr_subtitle_converter_close(&track->subtitles);
    free(track);
}

const AVCodecParameters *fwr_audio_output_codec(const fwr_audio_output *track) {
    return track->codec;
}

const fwr_audio_source *fwr_audio_output_source(const fwr_audio_output *track) {
    return &track->source;
}

AVRational fwr_audio_output_time_base(const fwr_audio_output *track) {
    return track->time_base;
}

double fwr_audio_output_clipped_peak(const fwr_audio_output *track) {
    const fwr_audio_rotator *rotator = track->transcoder.rotator;

    return rotator ? fwr_audio_rotator_clipped_peak(rotator) : 0;
}

void fwr_audio_output_skip(fwr_audio_output *track, int64_t timestamp) {
    if (!track->filter && track->transcoder.encoder)
        fwr_audio_transcoder_skip(&track->transcoder, timestamp);
}

fwr_status fwr_audio_output_peek(fwr_audio_output *track, int64_t until) {
    FWR_TRY(track->source.read(track->source.context, until, track->packet));
    track->peeked = true;
    return FWR_OK;
}

/* Audio after the last frame is kept if it ends within TAIL_TIME. If it goes on, the video was cut
 * short, by a stop or by a shorter input, and the audio is cut with it. */
static fwr_status read_tail(fwr_audio_output *track, int64_t end) {
    fwr_status status = FWR_OK;
    int count = 0;

    track->tail_read = true;
    for (; status == FWR_OK && count < TAIL_PACKETS; count++) {
        track->tail[count] = av_packet_alloc();
        if (!track->tail[count])
            return fwr_out_of_memory();
        status = track->source.read(track->source.context, av_sat_add64(end, TAIL_TIME),
                                    track->tail[count]);
    }
    track->tail_count = status == FWR_END ? count - 1 : 0;
    return status == FWR_END || status == FWR_TIMEOUT ? FWR_OK : status;
}

/* Fills `track->packet` as fwr_audio_reader_read() does, but with `last` never gives FWR_TIMEOUT.
 */
static fwr_status read_source(fwr_audio_output *track, int64_t until, bool last) {
    if (track->peeked) {
        track->peeked = false;
        return FWR_OK;
    }
    if (!track->tail_read) {
        const fwr_status status = track->source.read(track->source.context, until, track->packet);

        if (status != FWR_TIMEOUT || !last)
            return status;
        FWR_TRY(read_tail(track, until));
    }
    if (track->tail_taken == track->tail_count)
        return FWR_END;
    av_packet_move_ref(track->packet, track->tail[track->tail_taken++]);
    return FWR_OK;
}

static fwr_status read_transcoded(fwr_audio_output *track, int64_t until, bool last,
                                  AVPacket *packet) {
    fwr_status status;

    while ((status = fwr_audio_transcoder_receive(&track->transcoder, packet)) == FWR_TIMEOUT) {
        status = read_source(track, until, last);
        if (status != FWR_OK && status != FWR_END)
            return status == FWR_TIMEOUT ? FWR_END : status;

        status =
            fwr_audio_transcoder_send(&track->transcoder, status == FWR_OK ? track->packet : NULL);
        av_packet_unref(track->packet);
        FWR_TRY(status);
    }
    return status;
}

static bool changes_format(fwr_audio_output *track, const AVPacket *packet) {
    fwr_adts header;

    if (!track->watches_adts || !fwr_adts_parse(packet, &header))
        return false;
    if (!track->adts.sample_rate)
        track->adts = header;
    return track->adts.channels && (header.sample_rate != track->adts.sample_rate ||
                                    (header.channels && header.channels != track->adts.channels));
}

/* Opens the transcoder in the middle of a copy, and gives it `track->packet`. */
static fwr_status begin_conforming(fwr_audio_output *track) {
    AVCodecParameters format = {.codec_type = AVMEDIA_TYPE_AUDIO,
                                .codec_id = AV_CODEC_ID_AAC,
                                .sample_rate = track->adts.sample_rate};
    const fwr_audio_encoding encoding = {.codec = AV_CODEC_ID_AAC};

    av_channel_layout_default(&format.ch_layout, track->adts.channels);

    fwr_status status = fwr_audio_transcoder_open(&track->transcoder, &format, track->source.info,
                                                  track->time_base, track->container, &encoding);
    if (status == FWR_OK)
        status = fwr_audio_transcoder_send(&track->transcoder, track->packet);
    av_packet_unref(track->packet);
    if (status == FWR_ERR_UNSUPPORTED)
        return fwr_fail(status, "the audio of %s changes its format, and %s; write .ts",
                        track->source.name, fwr_last_error());
    return status;
}

/* The next transcoded packet after the copied ones, in their form. */
static fwr_status read_conformed(fwr_audio_output *track, int64_t until, bool last,
                                 AVPacket *packet) {
    do {
        av_packet_unref(packet);
        FWR_TRY(read_transcoded(track, until, last, packet));
        av_packet_rescale_ts(packet, track->transcoder.encoder->time_base, track->time_base);
    } while (packet->pts + packet->duration / 2 < track->copied_until);
    return fwr_adts_prepend(packet, &track->adts) ? FWR_OK : fwr_out_of_memory();
}

/* Fills `packet` for the bitstream filter. */
static fwr_status read_unfiltered(fwr_audio_output *track, int64_t until, bool last,
                                  AVPacket *packet) {
    if (!track->transcoder.fifo) {
        FWR_TRY(read_source(track, until, last));
        if (!changes_format(track, track->packet)) {
            track->copied_until = av_sat_add64(track->packet->pts, track->packet->duration);
            av_packet_move_ref(packet, track->packet);
            return FWR_OK;
        }
        FWR_TRY(begin_conforming(track));
    }
    return read_conformed(track, until, last, packet);
}

/* A corrupt packet is skipped. */
static fwr_status read_copy(fwr_audio_output *track, int64_t until, bool last, AVPacket *packet) {
    while (av_bsf_receive_packet(track->filter, packet) < 0) {
        const fwr_status status = read_unfiltered(track, until, last, packet);

        if (status != FWR_OK)
            return status == FWR_TIMEOUT ? FWR_END : status;
        const int code = packet->size > 0 ? av_bsf_send_packet(track->filter, packet) : 0;
        av_packet_unref(packet);
        if (code == AVERROR(ENOMEM))
            return fwr_out_of_memory();
    }
    return FWR_OK;
}

static fwr_status read_subtitle(fwr_audio_output *track, int64_t until, AVPacket *packet) {
    do {
        const fwr_status status = track->source.read(track->source.context, until, packet);

        if (status != FWR_OK)
            return status == FWR_TIMEOUT ? FWR_END : status;
        FWR_TRY(fwr_subtitle_convert(&track->subtitles, packet));
    } while (!packet->size);
    return FWR_OK;
}

fwr_status fwr_audio_output_read(fwr_audio_output *track, int64_t until, bool last,
                                 AVPacket *packet) {
    if (fwr_audio_output_is_subtitle(track))
        return read_subtitle(track, until, packet);
    return track->filter ? read_copy(track, until, last, packet)
                         : read_transcoded(track, until, last, packet);
}
