/* Reads audio packets up to the end of the video, and stream-copies or transcodes them. */
#include "media/output/audio_output.h"

#include "base/error.h"
#include "media/ffmpeg/log.h"
#include "media/output/audio_transcode.h"

#include <libavcodec/bsf.h>

#include <stdlib.h>

/* A camera's audio runs a little past its last frame. */
enum {
    TAIL_TIME = 250000, /* microseconds */
    TAIL_PACKETS = 128
};

struct fwr_audio_output {
    fwr_audio_source source;
    AVPacket *tail[TAIL_PACKETS];
    int tail_count, tail_taken;
    bool tail_read;

    AVCodecParameters *codec;
    AVRational time_base;
    AVPacket *packet;

    AVBSFContext *filter;            /* for stream copy */
    fwr_audio_transcoder transcoder; /* for transcoding */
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
    return fwr_av_require(code);
}

static fwr_status open_transcode(fwr_audio_output *track, const fwr_audio_source *source,
                                 const fwr_container *container) {
    FWR_TRY(
        fwr_audio_transcoder_open(&track->transcoder, source->codec, source->time_base, container));
    track->time_base = track->transcoder.encoder->time_base;
    return fwr_av_require(avcodec_parameters_from_context(track->codec, track->transcoder.encoder));
}

fwr_status fwr_audio_output_open(const fwr_audio_source *source, const fwr_container *container,
                                 bool copy, fwr_audio_output **result) {
    fwr_audio_output *track = calloc(1, sizeof *track);
    fwr_status status;

    if (!track)
        return fwr_out_of_memory();
    track->source = *source;
    track->codec = avcodec_parameters_alloc();
    track->packet = av_packet_alloc();

    if (!track->codec || !track->packet)
        status = fwr_out_of_memory();
    else if (copy)
        status = open_copy(track, source, container->mp4);
    else
        status = open_transcode(track, source, container);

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
    free(track);
}

const AVCodecParameters *fwr_audio_output_codec(const fwr_audio_output *track) {
    return track->codec;
}

AVRational fwr_audio_output_time_base(const fwr_audio_output *track) {
    return track->time_base;
}

void fwr_audio_output_skip(fwr_audio_output *track, int64_t timestamp) {
    if (!track->filter)
        fwr_audio_transcoder_skip(&track->transcoder, timestamp);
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

/* A corrupt packet is skipped. */
static fwr_status read_copy(fwr_audio_output *track, int64_t until, bool last, AVPacket *packet) {
    while (av_bsf_receive_packet(track->filter, packet) < 0) {
        const fwr_status status = read_source(track, until, last);

        if (status != FWR_OK)
            return status == FWR_TIMEOUT ? FWR_END : status;
        const int code =
            track->packet->size > 0 ? av_bsf_send_packet(track->filter, track->packet) : 0;
        av_packet_unref(track->packet);
        if (code == AVERROR(ENOMEM))
            return fwr_out_of_memory();
    }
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

fwr_status fwr_audio_output_read(fwr_audio_output *track, int64_t until, bool last,
                                 AVPacket *packet) {
    return track->filter ? read_copy(track, until, last, packet)
                         : read_transcoded(track, until, last, packet);
}
