/* Describes a file as a decoder would see it, and finds out which decoders work by decoding with
 * them: being installed proves nothing. */
#include "media/decode/probe.h"

#include "base/arith.h"
#include "media/decode/instance.h"
#include "media/ffmpeg/log.h"

#include <libavutil/avstring.h>
#include <libavutil/base64.h>

enum {
    SIDE = 192 /* above the least that NVDEC takes for any codec */
};

typedef struct sample {
    const char *name;
    enum AVCodecID codec;
    const char *base64; /* one grey 4:2:0 keyframe of SIDE by SIDE, with its headers */
} sample;

static const sample samples[] = {
    {"h264", AV_CODEC_ID_H264,
     "AAAAAWdkAAys2UMGbARAAAADAEAAAAyDxQplgAAAAAFo6+ESyLAAAAFliIQA//61zu6TeYVWWHZOGO+/cIT7x7bd"
     "aTuCAAIgAVZQKOIW1ok="},
    {"h264 10-bit", AV_CODEC_ID_H264,
     "AAAAAWduAAymzZQwZsBEAAADAAQAAAMAyDxQplgAAAABaOvgjLIsAAABZYiEAP/+9Sf5/p4sLW7MxUZEkw0XCxzH"
     "FL1pj8pBqr+bAAAcAAYcsNlnz1HV"},
    {"hevc", AV_CODEC_ID_HEVC,
     "AAAAAUABDAH//wFgAAADAJAAAAMAAAMAPJWYCQAAAAFCAQEBYAAAAwCQAAADAAADADygGCAwWWVmkkyvAWgIAAAD"
     "AAgAAAMAyEAAAAABRAHBcaMSAAABKAGvVkto+MHslSWtb1CrOKKAp0a1AGeKeJMFuNK5gA=="},
    {"hevc 10-bit", AV_CODEC_ID_HEVC,
     "AAAAAUABDAH//wIgAAADAJAAAAMAAAMAPJWYCQAAAAFCAQECIAAAAwCQAAADAAADADygGCAwTZZWaSTK8BaAgAAA"
     "AwCAAAAMhAAAAAFEAcFxoxIAAAEoAa9WS2j4weyVJa1vUKs4ooCnRrUAZ4p4kwW40rmA"},
    {"vp9", AV_CODEC_ID_VP9, "gkmDQgAL8Av2ADgkHBhKAAAwYAAAE7gYAAJjKIvIAA=="},
    {"av1", AV_CODEC_ID_AV1, "EgAKCwAAAAO9/fm18gCAMhIQAJAAAACgACABtTTPHXssJoA="},
};

static fwr_status decode(fwr_video_decoder *decoder, const sample *s, AVPacket *packet,
                         AVFrame *frame) {
    if (av_new_packet(packet, (int)strlen(s->base64)) < 0)
        return fwr_out_of_memory();
    av_shrink_packet(packet, av_base64_decode(packet->data, s->base64, packet->size));

    FWR_TRY(fwr_video_decoder_send(decoder, packet));
    const fwr_status status = fwr_video_decoder_receive(decoder, frame);
    if (status != FWR_TIMEOUT)
        return status;
    FWR_TRY(fwr_video_decoder_send(decoder, NULL));
    return fwr_video_decoder_receive(decoder, frame);
}

/* On NVDEC if `device` is not NULL; `reason` then says why not. */
static bool decodes(const sample *s, fwr_device *device, char *reason, size_t size) {
    AVCodecParameters video = {
        .codec_type = AVMEDIA_TYPE_VIDEO, .codec_id = s->codec, .width = SIDE, .height = SIDE};
    fwr_input_log log = {.name = "a test frame"};
    fwr_decode_counts counts = {0};
    const fwr_video_decoder_params params = {
        .context = {&log, &counts}, .codecpar = &video, .threads = 1};
    fwr_video_decoder decoder = {0};
    AVPacket *packet = av_packet_alloc();
    AVFrame *frame = av_frame_alloc();
    fwr_status status =
        packet && frame ? fwr_video_decoder_open(&decoder, device, &params) : fwr_out_of_memory();

    if (status == FWR_OK)
        status = decode(&decoder, s, packet, frame);

    const bool worked = status == FWR_OK && (frame->format == AV_PIX_FMT_CUDA) == (device != NULL);
    if (device && !worked)
        av_strlcpy(reason,
                   decoder.fallback_reason[0] ? decoder.fallback_reason
                   : status > FWR_END         ? fwr_last_error()
                                              : "it gave no frame",
                   size);
    av_frame_free(&frame);
    av_packet_free(&packet);
    fwr_video_decoder_close(&decoder);
    return worked;
}

fwr_status fwr_probe_decoder(fwr_device *device, int index, fwr_decoder_support *support) {
    if (index >= FWR_COUNT(samples))
        return fwr_fail(FWR_END, "there are only %d decoders to probe", FWR_COUNT(samples));

    const sample *s = &samples[index];
    const fwr_log *outer = fwr_av_enter(&device->log);

    support->name = s->name;
    support->nvdec =
        fwr_device_is_cuda(device) && decodes(s, device, support->reason, sizeof support->reason);
    support->software = decodes(s, NULL, NULL, 0);
    fwr_av_leave(outer);
    return FWR_OK;
}

static fwr_status describe(fwr_source *source, fwr_decoder_instance *instance,
                           fwr_decode_counts *counts, const char *url, fwr_file_info *info) {
    const AVFrame *first;
    fwr_format format;

    FWR_TRY(fwr_source_open(source, fwr_decoder_params(.url = url), NULL));
    FWR_TRY(fwr_source_index(source, false));
    FWR_TRY(fwr_decoder_instance_open(instance, source, counts, NULL, 1));
    FWR_TRY(fwr_decoder_instance_read_first(instance, &first));
    FWR_TRY(fwr_frame_copier_format(first, &format));
    fwr_source_describe(source, &format, info);
    return FWR_OK;
}

fwr_status fwr_describe_file(const char *url, fwr_file_info *info) {
    fwr_source source = {0};
    fwr_decoder_instance instance = {0};
    fwr_decode_counts counts = {0};
    const fwr_log *outer = fwr_av_enter(NULL);
    const fwr_status status = describe(&source, &instance, &counts, url, info);

    fwr_decoder_instance_close(&instance);
    fwr_source_close(&source);
    fwr_av_leave(outer);
    return status;
}
