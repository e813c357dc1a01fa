/* Decodes audio, resamples it into a FIFO, and encodes that in frames of the encoder's size. */
#include "media/output/audio_transcode.h"

#include "base/arith.h"
#include "base/error.h"
#include "media/ffmpeg/compat.h"
#include "media/ffmpeg/log.h"
#include "media/metadata/ambisonic.h"

#include <libavutil/opt.h>
#include <libswresample/swresample.h>

#include <math.h>
#include <stdlib.h>

enum {
    BITS_PER_CHANNEL = 96000,  /* per second */
    DEFAULT_FRAME_SIZE = 1024, /* samples, for encoders with no fixed frame size */
    STRETCH_SAMPLES = 1 << 30, /* over which a stretch is stated, to be exact */
    GAP_DIVISOR = 20           /* a gap of over 1/20 s is kept in the timestamps */
};

static int nearest_sample_rate(const AVCodec *encoder, int wanted) {
    const int *rates = fwr_av_sample_rates(encoder);
    int best = rates ? rates[0] : wanted;

    for (; rates && *rates; rates++) {
        if (abs(*rates - wanted) < abs(best - wanted))
            best = *rates;
    }
    return best;
}

/* FLAC's and Opus's first is 16 bits, which would add noise to a rotated sound field. */
static enum AVSampleFormat choose_sample_format(const AVCodec *encoder, bool widest) {
    const enum AVSampleFormat *formats = fwr_av_sample_formats(encoder);
    enum AVSampleFormat best = formats ? formats[0] : AV_SAMPLE_FMT_S16;

    for (; widest && formats && *formats != AV_SAMPLE_FMT_NONE; formats++) {
        if (av_get_bytes_per_sample(*formats) > av_get_bytes_per_sample(best))
            best = *formats;
    }
    return best;
}

static int open_encoder(fwr_audio_transcoder *self, const AVCodec *codec, int rate,
                        const AVChannelLayout *layout, bool global_header) {
    avcodec_free_context(&self->encoder);
    AVCodecContext *encoder = self->encoder = avcodec_alloc_context3(codec);
    if (!encoder || av_channel_layout_copy(&encoder->ch_layout, layout) < 0)
        return AVERROR(ENOMEM);

    encoder->sample_fmt = choose_sample_format(codec, self->ambisonic);
    /* Players take no more, and FFmpeg warns if it has to choose. */
    if ((codec->id == AV_CODEC_ID_FLAC || codec->id == AV_CODEC_ID_ALAC) &&
        av_get_bytes_per_sample(encoder->sample_fmt) > 2)
        encoder->bits_per_raw_sample = 24;
    encoder->sample_rate = nearest_sample_rate(codec, rate);
    encoder->time_base = (AVRational){1, encoder->sample_rate};
    encoder->bit_rate =
        (int64_t)FWR_MIN(BITS_PER_CHANNEL, 3 * encoder->sample_rate) * layout->nb_channels;
    if (global_header)
        encoder->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    /* Opus's channel mapping family 2 is ambisonics, and 255 is channels with no meaning. */
    if (self->discrete && codec->id == AV_CODEC_ID_OPUS && layout->nb_channels > 2)
        av_opt_set_int(encoder, "mapping_family", self->ambix ? 2 : 255, AV_OPT_SEARCH_CHILDREN);
    /* A sound field has its directions in the levels and phases between its channels. Intensity
     * stereo and noise substitution lose those, and at this bitrate the fast coder is about 10 dB
     * closer to the waveform than the default one. */
    if (self->ambisonic && codec->id == AV_CODEC_ID_AAC)
        av_set_options_string(encoder->priv_data, "aac_is=0:aac_pns=0:aac_coder=fast", "=", ":");
    return avcodec_open2(encoder, NULL, NULL);
}

/* The default layout for a channel count is the one that most players support. But for four
 * channels, which a 360° camera records, it would mix the two back channels of a quad layout into
 * one. */
static int open_best_encoder(fwr_audio_transcoder *self, const AVCodec *codec,
                             const AVCodecParameters *audio, bool global_header) {
    const AVChannelLayout quad = AV_CHANNEL_LAYOUT_QUAD, stereo = AV_CHANNEL_LAYOUT_STEREO;
    const AVChannelLayout *source = &audio->ch_layout;
    AVChannelLayout standard;

    av_channel_layout_default(&standard, source->nb_channels);

    /* Without a global header, AAC would signal another layout only in its first packet. */
    const bool has_native_layout =
        source->order == AV_CHANNEL_ORDER_NATIVE && global_header && !self->ambisonic;
    const bool four = source->nb_channels == 4;
    const AVChannelLayout *const layouts[] = {four && has_native_layout ? source : NULL, &standard,
                                              four ? &quad : NULL, &stereo};
    int code = AVERROR(EINVAL);

    for (int i = 0; i < FWR_COUNT(layouts) && code < 0 && code != AVERROR(ENOMEM); i++) {
        if (layouts[i])
            code = open_encoder(self, codec, audio->sample_rate, layouts[i], global_header);
    }
    return code;
}

static int frame_size(const fwr_audio_transcoder *self) {
    return self->encoder->frame_size ? self->encoder->frame_size : DEFAULT_FRAME_SIZE;
}

static fwr_status open_rotator(fwr_audio_transcoder *self, const fwr_track_info *info,
                               const fwr_audio_encoding *encoding) {
    fwr_sound_field field;

    if (!fwr_ambisonic_sound_field(info, &field) ||
        self->encoder->ch_layout.nb_channels != (encoding->stereo ? 2 : field.channels))
        return fwr_fail(FWR_ERR_UNSUPPORTED, "%s cannot hold its sound field",
                        self->encoder->codec->name);

    self->fifo_format = FWR_AUDIO_ROTATOR_FORMAT;
    av_channel_layout_default(&self->fifo_layout, field.channels);
    return fwr_audio_rotator_open(&field, encoding->views, self->encoder, frame_size(self),
                                  &self->rotator);
}

fwr_status fwr_audio_transcoder_open(fwr_audio_transcoder *self, const AVCodecParameters *audio,
                                     const fwr_track_info *info, AVRational time_base,
                                     const fwr_container *container,
                                     const fwr_audio_encoding *encoding) {
    const AVCodec *decoder = avcodec_find_decoder(audio->codec_id);
    const AVCodec *encoder = avcodec_find_encoder(encoding->codec);
    const bool global_header = container->format->flags & AVFMT_GLOBALHEADER;

    if (!decoder || !encoder)
        return fwr_fail(FWR_ERR_UNSUPPORTED, "this FFmpeg cannot %s %s",
                        decoder ? "encode" : "decode",
                        avcodec_get_name(decoder ? encoding->codec : audio->codec_id));

    self->decoder = avcodec_alloc_context3(decoder);
    self->resampler = swr_alloc();
    self->decoded = av_frame_alloc();
    self->samples = av_frame_alloc();
    if (!self->decoder || !self->resampler || !self->decoded || !self->samples ||
        avcodec_parameters_to_context(self->decoder, audio) < 0)
        return fwr_out_of_memory();

    /* Ambisonic AAC is labelled 4.0, and only MP4 can say otherwise. */
    const AVChannelLayout four = AV_CHANNEL_LAYOUT_4POINT0, stereo = AV_CHANNEL_LAYOUT_STEREO;
    self->ambisonic = info->sa3d_size > 0;
    self->discrete = self->ambisonic || !av_channel_layout_compare(&audio->ch_layout, &four);
    self->stretch = info->stretch;
    self->ambix = fwr_ambisonic_is_ambix(info);

    self->decoder->pkt_timebase = time_base;
    FWR_TRY(fwr_av_require(avcodec_open2(self->decoder, NULL, NULL)));
    FWR_TRY(fwr_av_require(
        encoding->stereo ? open_encoder(self, encoder, audio->sample_rate, &stereo, global_header)
                         : open_best_encoder(self, encoder, audio, global_header)));

    self->fifo_format = self->encoder->sample_fmt;
    self->fifo_layout = self->encoder->ch_layout;
    if (encoding->views || encoding->stereo)
        FWR_TRY(open_rotator(self, info, encoding));

    self->encode_from = INT64_MIN;
    self->next_pts = AV_NOPTS_VALUE;
    self->fifo = av_audio_fifo_alloc(self->fifo_format, self->fifo_layout.nb_channels,
                                     8 * DEFAULT_FRAME_SIZE);
    return self->fifo ? FWR_OK : fwr_out_of_memory();
}

void fwr_audio_transcoder_close(fwr_audio_transcoder *self) {
    avcodec_free_context(&self->decoder);
    avcodec_free_context(&self->encoder);
    swr_free(&self->resampler);
    av_audio_fifo_free(self->fifo);
    fwr_audio_rotator_close(self->rotator);
    av_frame_free(&self->decoded);
    av_frame_free(&self->samples);
}

/* The encoder is primed with a second of audio, after which its packets can be spliced with those
 * of an encoder that ran from the start. */
void fwr_audio_transcoder_skip(fwr_audio_transcoder *self, int64_t timestamp) {
    self->encode_from = timestamp - self->encoder->sample_rate;
}

static int reset_samples(fwr_audio_transcoder *self, enum AVSampleFormat format,
                         const AVChannelLayout *layout) {
    av_frame_unref(self->samples);
    self->samples->format = format;
    self->samples->sample_rate = self->encoder->sample_rate;
    return av_channel_layout_copy(&self->samples->ch_layout, layout);
}

/* Channels with no speaker positions, such as ambisonic ones, keep their order if the encoder has
 * as many. */
static int assign_layout(const fwr_audio_transcoder *self, AVChannelLayout *layout) {
    const int count = layout->nb_channels;
    const bool native = layout->order == AV_CHANNEL_ORDER_NATIVE;

    if ((!native || self->discrete) && count == self->fifo_layout.nb_channels)
        return av_channel_layout_copy(layout, &self->fifo_layout);
    if (native)
        return 0;
    av_channel_layout_uninit(layout);
    av_channel_layout_default(layout, count);
    return 0;
}

static int convert(fwr_audio_transcoder *self, const AVFrame *frame) {
    int code = 0;

    if (frame && self->stretch != 0) {
        const double added = STRETCH_SAMPLES * self->stretch / (1 + self->stretch);

        if (!swr_is_initialized(self->resampler))
            code = swr_config_frame(self->resampler, self->samples, frame);
        if (code >= 0 && !swr_is_initialized(self->resampler))
            code = swr_init(self->resampler);
        if (code >= 0)
            code = swr_set_compensation(self->resampler, (int)lround(added), STRETCH_SAMPLES);
    }
    return code < 0 ? code : swr_convert_frame(self->resampler, self->samples, frame);
}

/* A NULL frame flushes the resampler. */
static int resample(fwr_audio_transcoder *self, AVFrame *frame) {
    int code = reset_samples(self, self->fifo_format, &self->fifo_layout);

    if (code < 0 || (!frame && !swr_is_initialized(self->resampler)))
        return code;
    if (frame && (code = assign_layout(self, &frame->ch_layout)) < 0)
        return code;

    code = convert(self, frame);
    if (code < 0 && frame) { /* the channels or the rate changed */
        swr_close(self->resampler);
        code = convert(self, frame);
    }
    if (code < 0 || !self->samples->nb_samples)
        return code;
    return av_audio_fifo_write(self->fifo, (void **)self->samples->extended_data,
                               self->samples->nb_samples);
}

static int queue_decoded(fwr_audio_transcoder *self) {
    const int64_t timestamp = self->decoded->best_effort_timestamp;

    if (timestamp != AV_NOPTS_VALUE) {
        const int64_t pts =
            av_rescale_q(timestamp, self->decoder->pkt_timebase, self->encoder->time_base) -
            av_audio_fifo_size(self->fifo);

        if (self->next_pts == AV_NOPTS_VALUE ||
            pts - self->next_pts > self->encoder->sample_rate / GAP_DIVISOR)
            self->next_pts = pts;
    }
    if (self->next_pts == AV_NOPTS_VALUE)
        self->next_pts = 0;
    return resample(self, self->decoded);
}

static int encode_from_fifo(fwr_audio_transcoder *self, int count) {
    AVFrame *samples = self->samples;
    int code = reset_samples(self, self->encoder->sample_fmt, &self->encoder->ch_layout);

    samples->nb_samples = count;
    samples->pts = self->next_pts;
    self->next_pts += count;
    if (code >= 0 && samples->pts < self->encode_from)
        return av_audio_fifo_drain(self->fifo, count);
    if (code >= 0)
        code = av_frame_get_buffer(samples, 0);
    if (code >= 0)
        code = self->rotator
                   ? fwr_audio_rotator_read(self->rotator, self->fifo, samples)
                   : av_audio_fifo_read(self->fifo, (void **)samples->extended_data, count);
    return code < 0 ? code : avcodec_send_frame(self->encoder, samples);
}

fwr_status fwr_audio_transcoder_send(fwr_audio_transcoder *self, const AVPacket *packet) {
    const int code = !packet || packet->size > 0 ? avcodec_send_packet(self->decoder, packet) : 0;

    return code == AVERROR(ENOMEM) ? fwr_out_of_memory() : FWR_OK;
}

/* FLAC ends with an empty packet, whose checksum would not be that of joined parts. */
static int receive_encoded(fwr_audio_transcoder *self, AVPacket *packet) {
    int code;

    while ((code = avcodec_receive_packet(self->encoder, packet)) >= 0 && !packet->size)
        av_packet_unref(packet);
    return code;
}

fwr_status fwr_audio_transcoder_receive(fwr_audio_transcoder *self, AVPacket *packet) {
    const int size = frame_size(self);
    int code;

    while ((code = receive_encoded(self, packet)) == AVERROR(EAGAIN)) {
        const int queued = av_audio_fifo_size(self->fifo);

        if (queued >= size || (self->source_ended && queued)) {
            const int count = FWR_MIN(queued, size);

            if (self->rotator && !fwr_audio_rotator_is_ready(self->rotator, self->next_pts + count))
                return FWR_END;
            code = encode_from_fifo(self, count);
        } else if (self->source_ended) {
            code = avcodec_send_frame(self->encoder, NULL);
        } else if ((code = avcodec_receive_frame(self->decoder, self->decoded)) >= 0) {
            code = queue_decoded(self);
        } else if (code == AVERROR_EOF) {
            self->source_ended = true;
            code = resample(self, NULL);
        } else if (code != AVERROR(ENOMEM)) {
            return FWR_TIMEOUT;
        }
        if (code < 0)
            break;
    }

    if (code >= 0)
        return FWR_OK;
    if (code == AVERROR_EOF)
        return FWR_END;
    if (code == AVERROR(ENOMEM))
        return fwr_out_of_memory();
    return fwr_fail(FWR_ERR_OUTPUT,
                    "cannot encode the audio as %s: %s; write .mkv, which copies it",
                    self->encoder->codec->name, fwr_av_error(code));
}
