/* Decodes and resamples an excerpt of an input's audio, and positions it by its timestamps. */
#include "media/audio/pcm.h"

#include "base/arith.h"
#include "media/ffmpeg/log.h"
#include "media/input/source.h"

#include <libswresample/swresample.h>

#include <math.h>

enum {
    RATE = FWR_PCM_RATE,
    MIN_SAMPLES = RATE / 4,
    MAX_JITTER = RATE / 50, /* samples; a timestamp that is further off means a gap */
    EDGE = RATE / 10,
    PREROLL = 2 * RATE, /* decoded before an excerpt, for the decoder to settle */
};

#define SILENCE 1e-6F /* far below the last of 16 bits */

typedef struct pcm_reader {
    fwr_source source;
    fwr_demuxer *demuxer;
    AVCodecContext *codec;
    SwrContext *resampler;
    AVPacket *packet;
    AVFrame *frame, *resampled;

    int64_t skipped; /* samples of the input before the excerpt */
    int length;
    float *samples; /* `length`, from the start of the excerpt */
    int64_t next;   /* where the next sample goes */
    int begin, end; /* the range that was decoded */
} pcm_reader;

static fwr_status open_audio(pcm_reader *r, const fwr_recording *recording) {
    const char *url = recording->url;
    const fwr_source *source = &r->source;

    FWR_TRY(
        fwr_source_open(&r->source, fwr_decoder_params(.url = url, .then = recording->then), NULL));
    if (!source->container.seekable)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "%s is a pipe, whose audio cannot be read in advance; save it to a file, "
                        "or give the offset",
                        source->info.name);
    if (!source->info.audio)
        return fwr_fail(FWR_ERR_INPUT, "%s has no audio to find the offset by; give the offset",
                        url);

    const AVCodec *decoder = avcodec_find_decoder(source->info.audio->codec_id);
    r->codec = avcodec_alloc_context3(decoder);
    r->resampler = swr_alloc();
    r->packet = av_packet_alloc();
    r->frame = av_frame_alloc();
    r->resampled = av_frame_alloc();
    r->samples = av_calloc((size_t)r->length, sizeof *r->samples);
    if (!r->codec || !r->resampler || !r->packet || !r->frame || !r->resampled || !r->samples ||
        avcodec_parameters_to_context(r->codec, source->info.audio) < 0)
        return fwr_out_of_memory();

    r->codec->pkt_timebase = source->info.audio_time_base;
    const int code = decoder ? avcodec_open2(r->codec, decoder, NULL) : AVERROR_DECODER_NOT_FOUND;
    if (code < 0)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "cannot decode the %s audio of %s: %s; give the offset",
                        avcodec_get_name(source->info.audio->codec_id), url, fwr_av_error(code));
    return fwr_demuxer_open(&source->container, FWR_DEMUX_AUDIO, &r->demuxer);
}

static void close_audio(pcm_reader *r) {
    fwr_demuxer_close(&r->demuxer);
    avcodec_free_context(&r->codec);
    swr_free(&r->resampler);
    av_packet_free(&r->packet);
    av_frame_free(&r->frame);
    av_frame_free(&r->resampled);
    av_free(r->samples);
    fwr_source_close(&r->source);
}

/* The sample of the excerpt at an audio timestamp. */
static int64_t position_of(const pcm_reader *r, int64_t timestamp) {
    const fwr_source *source = &r->source;
    const AVRational sample = {1, RATE};
    const int64_t origin = av_rescale_q(source->timing.origin, source->timing.time_base, sample);

    return av_sat_sub64(av_rescale_q(timestamp, source->info.audio_time_base, sample),
                        av_sat_add64(origin, r->skipped));
}

/* Where the container allows; elsewhere the packets before the excerpt are read and left out. */
static fwr_status seek(pcm_reader *r) {
    const fwr_input_timing *timing = &r->source.timing;

    if (!r->source.container.sample_table || r->skipped <= PREROLL)
        return FWR_OK;
    return fwr_demuxer_seek_audio(
        r->demuxer,
        av_sat_add64(timing->origin,
                     av_rescale_q(r->skipped - PREROLL, (AVRational){1, RATE}, timing->time_base)));
}

static bool is_before_preroll(const pcm_reader *r, const AVPacket *packet) {
    return packet->pts != AV_NOPTS_VALUE && position_of(r, packet->pts) < -PREROLL;
}

static void follow_timestamp(pcm_reader *r, int64_t timestamp) {
    const int64_t position = position_of(r, timestamp);

    if (!r->end || position > r->next + MAX_JITTER || position < r->next - MAX_JITTER)
        r->next = FWR_CLAMP(position, INT_MIN, r->length);
}

/* The channels are summed here, since FFmpeg downmixes only known layouts. */
static fwr_status append_frame(pcm_reader *r) {
    AVFrame *in = r->frame, *out = r->resampled;
    const int channels = in->ch_layout.nb_channels;

    av_channel_layout_uninit(&in->ch_layout);
    av_channel_layout_default(&in->ch_layout, channels);
    av_frame_unref(out);
    av_channel_layout_default(&out->ch_layout, channels);
    out->format = AV_SAMPLE_FMT_FLT;
    out->sample_rate = RATE;

    int code = swr_convert_frame(r->resampler, out, in);
    if (code < 0 && swr_is_initialized(r->resampler)) {
        swr_close(r->resampler); /* the audio format changed */
        code = swr_convert_frame(r->resampler, out, in);
    }
    if (code < 0)
        return fwr_fail(FWR_ERR_UNSUPPORTED, "cannot resample the audio of %s: %s; give the offset",
                        r->source.url, fwr_av_error(code));

    if (in->pts != AV_NOPTS_VALUE)
        follow_timestamp(r, in->pts);
    for (int i = 0; i < out->nb_samples && r->next < r->length; i++, r->next++) {
        float sum = 0;

        if (r->next < 0)
            continue;
        for (int channel = 0; channel < channels; channel++)
            sum += ((const float *)out->data[0])[i * channels + channel];
        r->samples[r->next] = fabsf(sum) < 1e6F ? sum : 0;
        r->begin = r->end ? r->begin : (int)r->next;
        r->end = FWR_MAX(r->end, (int)r->next + 1);
    }
    return FWR_OK;
}

/* A packet that cannot be decoded leaves a silence. */
static fwr_status decode_audio(pcm_reader *r) {
    while (r->next < r->length) {
        const fwr_status status = fwr_demuxer_read(r->demuxer, r->packet);

        if (status != FWR_OK)
            return status == FWR_END ? FWR_OK : status;
        if (r->packet->stream_index != r->source.container.audio ||
            is_before_preroll(r, r->packet) || avcodec_send_packet(r->codec, r->packet) < 0)
            continue;
        while (avcodec_receive_frame(r->codec, r->frame) >= 0)
            FWR_TRY(append_frame(r));
    }
    return FWR_OK;
}

static fwr_status take_pcm(pcm_reader *r, fwr_pcm *pcm) {
    const int length = r->end - r->begin, edge = FWR_MIN(EDGE, length / 8);
    const char *name = r->source.url;
    float peak = 0;

    if (length < MIN_SAMPLES)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s has less than 0.25 s of audio, too little to find the offset by; "
                        "give the offset",
                        name);
    for (int i = r->begin + edge; i < r->end - edge; i++)
        peak = fmaxf(peak, fabsf(r->samples[i]));
    if (peak < SILENCE)
        return fwr_fail(FWR_ERR_INPUT,
                        "the audio of %s is silent, so no offset can be found; give the offset",
                        name);

    *pcm = (fwr_pcm){r->samples, r->begin, r->end, edge};
    r->samples = NULL;
    return FWR_OK;
}

fwr_status fwr_pcm_read(const fwr_excerpt *excerpt, fwr_pcm *pcm) {
    pcm_reader r = {.skipped = llround(excerpt->start * RATE),
                    .length = (int)(excerpt->seconds * RATE)};
    fwr_status status = open_audio(&r, &excerpt->recording);

    if (status == FWR_OK)
        status = seek(&r);
    if (status == FWR_OK)
        status = decode_audio(&r);
    if (status == FWR_OK)
        status = take_pcm(&r, pcm);
    close_audio(&r);
    return status;
}
