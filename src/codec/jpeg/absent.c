/* Takes the place of the JPEG encoder and decoder in a build without nvJPEG's header. Neither can
 * be created, so nothing reaches the other functions. */
#include "base/error.h"
#include "codec/jpeg/decoder.h"
#include "codec/jpeg/encoder.h"

static fwr_status absent(void) {
    return fwr_fail(FWR_ERR_UNSUPPORTED, "this build has no nvJPEG");
}

fwr_status fwr_jpeg_encoder_create(fwr_device *device, const fwr_format *format, int qscale,
                                   fwr_jpeg_encoder **encoder) {
    (void)device, (void)format, (void)qscale, (void)encoder;
    return absent();
}

void fwr_jpeg_encoder_destroy(fwr_jpeg_encoder *encoder) {
    (void)encoder;
}

fwr_status fwr_jpeg_encoder_prepare(fwr_jpeg_encoder *encoder, int channels) {
    (void)encoder, (void)channels;
    return absent();
}

fwr_status fwr_jpeg_encode(fwr_jpeg_encoder *encoder, int channel, const fwr_image *image,
                           size_t *size) {
    (void)encoder, (void)channel, (void)image;
    *size = 0;
    return absent();
}

fwr_status fwr_jpeg_retrieve(fwr_jpeg_encoder *encoder, int channel, uint8_t *file, size_t size) {
    (void)encoder, (void)channel, (void)file, (void)size;
    return absent();
}

fwr_status fwr_jpeg_decoder_create(fwr_device *device, const fwr_format *format,
                                   const uint8_t *sample, size_t size, bool pads,
                                   fwr_jpeg_decoder **decoder) {
    (void)device, (void)format, (void)sample, (void)size, (void)pads, (void)decoder;
    return absent();
}

fwr_status fwr_jpeg_decoder_add_caller(fwr_jpeg_decoder *decoder, const fwr_image *scratch,
                                       fwr_jpeg_caller **caller) {
    (void)decoder, (void)scratch, (void)caller;
    return absent();
}

void fwr_jpeg_decoder_destroy(fwr_jpeg_decoder *decoder) {
    (void)decoder;
}

int fwr_jpeg_decoder_wanted_callers(const fwr_jpeg_decoder *decoder) {
    (void)decoder;
    return 0;
}

void fwr_jpeg_announce(fwr_jpeg_caller *caller, int64_t number) {
    (void)caller, (void)number;
}

void fwr_jpeg_withdraw(fwr_jpeg_caller *caller) {
    (void)caller;
}

fwr_status fwr_jpeg_decode(fwr_jpeg_caller *caller, const uint8_t *file, size_t size,
                           const fwr_image *image) {
    (void)caller, (void)file, (void)size, (void)image;
    return absent();
}
