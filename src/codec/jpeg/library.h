/* nvJPEG, opened at run time, and its handle on one device. */
#ifndef FWR_CODEC_JPEG_LIBRARY_H
#define FWR_CODEC_JPEG_LIBRARY_H

#include "device/device.h"

#include <nvjpeg.h>

#define FWR_NVJPEG_CALLS(X)                \
    X(CreateExV2)                          \
    X(Destroy)                             \
    X(GetHardwareDecoderInfo)              \
    X(JpegStreamCreate)                    \
    X(JpegStreamParse)                     \
    X(JpegStreamParseHeader)               \
    X(JpegStreamDestroy)                   \
    X(JpegStateCreate)                     \
    X(JpegStateDestroy)                    \
    X(Decode)                              \
    X(DecodeBatchedSupported)              \
    X(DecodeBatchedInitialize)             \
    X(DecodeBatched)                       \
    X(EncoderStateCreate)                  \
    X(EncoderStateDestroy)                 \
    X(EncoderParamsCreate)                 \
    X(EncoderParamsDestroy)                \
    X(EncoderParamsSetSamplingFactors)     \
    X(EncoderParamsSetOptimizedHuffman)    \
    X(EncoderParamsCopyQuantizationTables) \
    X(EncodeYUV)                           \
    X(EncodeRetrieveBitstream)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is part of a declaration. */
#define FWR_NVJPEG_FIELD(name) __typeof__(nvjpeg##name) *name;

/* Valid once a handle has opened. Every call needs the device's context to be current. */
extern struct fwr_nvjpeg_calls { FWR_NVJPEG_CALLS(FWR_NVJPEG_FIELD) } fwr_nvjpeg;

/* The handle allocates through the device. FWR_ERR_UNSUPPORTED, with a short reason, if the library
 * or that back end is not there. */
fwr_status fwr_nvjpeg_open(fwr_device *device, nvjpegBackend_t backend, nvjpegHandle_t *handle);

fwr_status fwr_nvjpeg_check(nvjpegStatus_t code, const char *call);

#define FWR_NVJPEG(name, ...) fwr_nvjpeg_check(fwr_nvjpeg.name(__VA_ARGS__), "nvjpeg" #name)

nvjpegImage_t fwr_nvjpeg_image(const fwr_image *image, const fwr_format *format);

#endif
