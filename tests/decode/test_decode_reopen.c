/* One video decoder that serves several inputs in turn. */
#include "playback.h"

#include "media/decode/frame_copy.h"
#include "media/decode/video_decoder.h"
#include "media/ffmpeg/log.h"
#include "media/input/source.h"

#include <stdlib.h>

#define SMALL_PICTURE "-f lavfi -i testsrc2=s=256x144:r=25:d=1 "

static void send_next_packet(fwr_video_decoder *decoder, fwr_source *source, int64_t *sent) {
    AVPacket *packet = av_packet_alloc();
    const fwr_status status = fwr_demuxer_read(source->demuxer, packet);

    assert_true(status == FWR_OK || status == FWR_END);
    assert_ok(fwr_video_decoder_send(decoder, status == FWR_OK ? packet : NULL));
    *sent += status == FWR_OK;
    av_packet_free(&packet);
}

static uint32_t frame_checksum(const fwr_video_decoder *decoder, const AVFrame *frame) {
    const fwr_allocator allocator = fwr_device_allocator(test_device());
    fwr_frame_copier copier = {0};
    fwr_pool pool = {0};
    fwr_format format;

    assert_ok(fwr_frame_copier_format(frame, &format));
    assert_ok(fwr_pool_create(&pool, &format, FWR_MEMORY_HOST, 1, &allocator));
    assert_ok(fwr_frame_copier_open(&copier, decoder->params.context, test_device(), &pool));
    assert_ok(fwr_frame_copier_copy(&copier, frame, decoder->stream, &pool.frames[0].image));

    const uint32_t sum = checksum_of(&pool.frames[0].image);
    fwr_frame_copier_close(&copier);
    fwr_pool_destroy(&pool);
    return sum;
}

/* Decodes `count` frames of a file, or with 0 all, and checks them against ffmpeg's. The source is
 * then freed, so that a sanitizer sees any later use of it by the decoder. */
static void assert_decodes(fwr_video_decoder *decoder, const char *path, const char *pixel_format,
                           int count, bool on_nvdec) {
    const checksums expected = reference_checksums(path, pixel_format);
    const fwr_log *outer = fwr_av_enter(NULL);
    fwr_source *source = calloc(1, sizeof *source);
    AVFrame *frame = av_frame_alloc();
    fwr_decode_counts counts = {0};
    checksums decoded = {0};
    int64_t sent = 0;

    assert_ok(fwr_source_open(source, fwr_decoder_params(.url = path), NULL));
    const fwr_video_decoder_params params = {.context = {&source->log, &counts},
                                             .codecpar = source->video.codecpar,
                                             .syntax = source->video.syntax,
                                             .time_base = source->timing.time_base,
                                             .threads = 2};
    if (decoder->codecpar)
        assert_ok(fwr_video_decoder_reopen(decoder, &params));
    else
        assert_ok(fwr_video_decoder_open(decoder, has_nvdec() ? test_device() : NULL, &params));

    while (!count || decoded.count < count) {
        const fwr_status status = fwr_video_decoder_receive(decoder, frame);

        if (status == FWR_END)
            break;
        if (status == FWR_TIMEOUT) {
            send_next_packet(decoder, source, &sent);
            continue;
        }
        assert_ok(status);
        assert_int_equal(frame->format == AV_PIX_FMT_CUDA, on_nvdec);
        assert_true(decoded.count < MAX_FRAMES);
        decoded.of[decoded.count++] = frame_checksum(decoder, frame);
    }
    assert_int_equal(decoder->fallback_reason[0] != '\0', has_nvdec() && !on_nvdec);
    fwr_video_decoder_release(decoder, frame);
    fwr_video_decoder_detach(decoder);

    assert_same_checksums(&decoded, &expected, 0, count ? count : expected.count);
    assert_int_equal(counts.packets, sent);
    assert_int_equal(counts.mapped, on_nvdec ? decoded.count : 0);
    assert_int_equal(counts.unmapped, counts.mapped);
    assert_int_equal(source->log.logged, 0);

    av_frame_free(&frame);
    fwr_source_close(source);
    free(source);
    fwr_av_leave(outer);
}

static void one_decoder_decodes_files_of_different_codecs_and_sizes(void **state) {
    const char *h264 = clip("closed.mp4", PICTURE X264);
    const char *hevc = clip("small-hevc.ts", SMALL_PICTURE X265_WITH(""));
    fwr_video_decoder decoder = {0};
    (void)state;

    assert_decodes(&decoder, h264, "yuv420p", 0, has_nvdec());
    const fwr_stream *stream = decoder.stream;
    assert_decodes(&decoder, hevc, "yuv420p", 0, has_nvdec());
    assert_ptr_equal(decoder.stream, stream);
    fwr_video_decoder_close(&decoder);
}

static void frames_left_in_a_decoder_do_not_reach_the_next_file(void **state) {
    const char *first = clip("closed.mp4", PICTURE X264);
    const char *second = clip("small.mkv", SMALL_PICTURE X264);
    fwr_video_decoder decoder = {0};
    (void)state;

    assert_decodes(&decoder, first, "yuv420p", 7, has_nvdec());
    assert_decodes(&decoder, second, "yuv420p", 0, has_nvdec());
    fwr_video_decoder_close(&decoder);
}

static void software_fallback_lasts_only_for_its_file(void **state) {
    const char *h264 = clip("closed.mp4", PICTURE X264);
    const char *h264_422 = clip("422.mp4", SMALL_PICTURE X264 "-pix_fmt yuv422p");
    const char *mjpeg = clip("mjpeg.mkv", SMALL_PICTURE "-c:v mjpeg -pix_fmt yuvj420p");
    fwr_video_decoder decoder = {0};
    (void)state;

    assert_decodes(&decoder, h264_422, "yuv422p", 0, false);
    assert_decodes(&decoder, h264, "yuv420p", 0, has_nvdec());
    assert_decodes(&decoder, mjpeg, "yuvj420p", 0, false);
    assert_decodes(&decoder, h264, "yuv420p", 0, has_nvdec());
    fwr_video_decoder_close(&decoder);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_decoder_decodes_files_of_different_codecs_and_sizes),
        cmocka_unit_test(frames_left_in_a_decoder_do_not_reach_the_next_file),
        cmocka_unit_test(software_fallback_lasts_only_for_its_file),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
