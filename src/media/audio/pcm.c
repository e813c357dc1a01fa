/* Decodes and resamples the start of a file's sound, and places it by its stamps. */
#include "media/audio/pcm.h"

#include "base/arith.h"
#include "media/ffmpeg/log.h"
#include "media/input/source.h"

#include <libswresample/swresample.h>

#include <math.h>

enum {
    RATE = FWR_PCM_RATE,
    MOST_SAMPLES = FWR_PCM_MAX_SECONDS * RATE,
    LEAST_SAMPLES = RATE / 4,
    SLIP = RATE / 50, /* samples by which a stamp must be off to mean a gap */
    EDGE = RATE / 10,
};

#define SILENCE 1e-6F /* far below the last of 16 bits */

typedef struct listener {
    fwr_source footage;
    fwr_demuxer *demuxer;
    AVCodecContext *codec;
    SwrContext *resampler;
    AVPacket *packet;
    AVFrame *frame, *resampled;

    float *samples; /* MOST_SAMPLES, from the outset */
    int64_t next;   /* where the next sample goes */
    int begin, end; /* what was heard */
} listener;

static fwr_status open_audio(listener *l, const char *url) {
    const fwr_source *f = &l->footage;

    FWR_TRY(fwr_source_open(&l->footage, fwr_decoder_params(.url = url), NULL));
    if (!f->container.seekable)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "%s is a pipe, whose sound cannot be heard in advance; save it to a file, "
                        "or give the offset",
                        f->info.name);
    if (!f->info.audio)
        return fwr_fail(FWR_ERR_INPUT, "%s has no sound to find the offset by; give the offset",
                        url);

    const AVCodec *decoder = avcodec_find_decoder(f->info.audio->codec_id);
    l->codec = avcodec_alloc_context3(decoder);
    l->resampler = swr_alloc();
    l->packet = av_packet_alloc();
    l->frame = av_frame_alloc();
    l->resampled = av_frame_alloc();
    l->samples = av_calloc(MOST_SAMPLES, sizeof *l->samples);
    if (!l->codec || !l->resampler || !l->packet || !l->frame || !l->resampled || !l->samples ||
        avcodec_parameters_to_context(l->codec, f->info.audio) < 0)
        return fwr_out_of_memory();

    l->codec->pkt_timebase = f->info.audio_time_base;
    const int code = decoder ? avcodec_open2(l->codec, decoder, NULL) : AVERROR_DECODER_NOT_FOUND;
    if (code < 0)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "cannot decode the %s sound of %s: %s; give the offset",
                        avcodec_get_name(f->info.audio->codec_id), url, fwr_av_error(code));
    return fwr_demuxer_open(&f->container, FWR_DEMUX_AUDIO, &l->demuxer);
}

static void close_audio(listener *l) {
    fwr_demuxer_close(&l->demuxer);
    avcodec_free_context(&l->codec);
    swr_free(&l->resampler);
    av_packet_free(&l->packet);
    av_frame_free(&l->frame);
    av_frame_free(&l->resampled);
    av_free(l->samples);
    fwr_source_close(&l->footage);
}

static void follow_timestamp(listener *l, int64_t timestamp) {
    const fwr_source *f = &l->footage;
    const AVRational sample = {1, RATE};
    const int64_t place = av_sat_sub64(av_rescale_q(timestamp, f->info.audio_time_base, sample),
                                       av_rescale_q(f->timing.origin, f->timing.time_base, sample));

    if (!l->end || place > l->next + SLIP || place < l->next - SLIP)
        l->next = FWR_CLAMP(place, INT_MIN, MOST_SAMPLES);
}

/* The channels are added up here, since FFmpeg mixes only those whose places it knows. */
static fwr_status keep_frame(listener *l) {
    AVFrame *in = l->frame, *out = l->resampled;
    const int channels = in->ch_layout.nb_channels;

    av_channel_layout_uninit(&in->ch_layout);
    av_channel_layout_default(&in->ch_layout, channels);
    av_frame_unref(out);
    av_channel_layout_default(&out->ch_layout, channels);
    out->format = AV_SAMPLE_FMT_FLT;
    out->sample_rate = RATE;

    int code = swr_convert_frame(l->resampler, out, in);
    if (code < 0 && swr_is_initialized(l->resampler)) {
        swr_close(l->resampler); /* the sound changed its form */
        code = swr_convert_frame(l->resampler, out, in);
    }
    if (code < 0)
        return fwr_fail(FWR_ERR_UNSUPPORTED, "cannot resample the sound of %s: %s; give the offset",
                        l->footage.url, fwr_av_error(code));

    if (in->pts != AV_NOPTS_VALUE)
        follow_timestamp(l, in->pts);
    for (int i = 0; i < out->nb_samples && l->next < MOST_SAMPLES; i++, l->next++) {
        float sum = 0;

        if (l->next < 0)
            continue;
        for (int channel = 0; channel < channels; channel++)
            sum += ((const float *)out->data[0])[i * channels + channel];
        l->samples[l->next] = fabsf(sum) < 1e6F ? sum : 0;
        l->begin = l->end ? l->begin : (int)l->next;
        l->end = FWR_MAX(l->end, (int)l->next + 1);
    }
    return FWR_OK;
}

/* A packet that cannot be decoded leaves a silence. */
static fwr_status listen(listener *l) {
    while (l->next < MOST_SAMPLES) {
        const fwr_status status = fwr_demuxer_read(l->demuxer, l->packet);

        if (status != FWR_OK)
            return status == FWR_END ? FWR_OK : status;
        if (l->packet->stream_index != l->footage.container.audio ||
            avcodec_send_packet(l->codec, l->packet) < 0)
            continue;
        while (avcodec_receive_frame(l->codec, l->frame) >= 0)
            FWR_TRY(keep_frame(l));
    }
    return FWR_OK;
}

static fwr_status hand_over(listener *l, fwr_pcm *pcm) {
    const int length = l->end - l->begin, edge = FWR_MIN(EDGE, length / 8);
    const char *name = l->footage.url;
    float loudest = 0;

    if (length < LEAST_SAMPLES)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s has less than 0.25 s of sound, too little to find the offset by; "
                        "give the offset",
                        name);
    for (int i = l->begin + edge; i < l->end - edge; i++)
        loudest = fmaxf(loudest, fabsf(l->samples[i]));
    if (loudest < SILENCE)
        return fwr_fail(FWR_ERR_INPUT,
                        "the sound of %s is silence, which tells no offset; give the offset", name);

    *pcm = (fwr_pcm){l->samples, l->begin, l->end, edge};
    l->samples = NULL;
    return FWR_OK;
}

fwr_status fwr_pcm_read(const char *url, fwr_pcm *pcm) {
    listener l = {0};
    fwr_status status = open_audio(&l, url);

    if (status == FWR_OK)
        status = listen(&l);
    if (status == FWR_OK)
        status = hand_over(&l, pcm);
    close_audio(&l);
    return status;
}
