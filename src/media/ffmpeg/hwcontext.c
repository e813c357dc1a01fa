/* Fills in FFmpeg's CUDA context by hand. Left to itself it would make a second context, or fail on
 * a primary one that is already active, and it would work on the null stream. */
#include "media/ffmpeg/hwcontext.h"

#include "media/ffmpeg/log.h"

#ifdef FWR_HAVE_CUDA

#include <libavutil/hwcontext.h>
#include <libavutil/hwcontext_cuda.h>

typedef struct owned_stream {
    fwr_device *device;
    fwr_stream *stream;
} owned_stream;

static void free_stream(AVHWDeviceContext *context) {
    owned_stream *owned = context->user_opaque;

    if (owned && owned->stream)
        owned->device->ops->stream_destroy(owned->device, owned->stream);
    av_free(owned);
}

static fwr_status init_context(fwr_device *device, AVBufferRef *reference, fwr_stream **stream) {
    AVHWDeviceContext *context = (AVHWDeviceContext *)reference->data;
    AVCUDADeviceContext *cuda = context->hwctx;
    owned_stream *owned = av_mallocz(sizeof *owned);

    if (!owned)
        return fwr_out_of_memory();
    owned->device = device;
    context->user_opaque = owned;
    context->free = free_stream;
    FWR_TRY(device->ops->stream_create(device, false, &owned->stream));

    cuda->cuda_ctx = device->info.cuda_context;
    cuda->stream = (CUstream)owned->stream;

    const int code = av_hwdevice_ctx_init(reference);
    if (code < 0)
        return fwr_fail(FWR_ERR_UNSUPPORTED, "FFmpeg cannot use CUDA: %s", fwr_av_error(code));
    *stream = owned->stream;
    return FWR_OK;
}

fwr_status fwr_av_cuda_create(fwr_device *device, AVBufferRef **context, fwr_stream **stream) {
    if (!fwr_device_is_cuda(device))
        return fwr_fail(FWR_ERR_UNSUPPORTED, "the device is the CPU");

    *context = av_hwdevice_ctx_alloc(AV_HWDEVICE_TYPE_CUDA);
    if (!*context)
        return fwr_fail(FWR_ERR_UNSUPPORTED, "this FFmpeg was built without CUDA");

    const fwr_status status = init_context(device, *context, stream);
    if (status != FWR_OK)
        av_buffer_unref(context);
    return status;
}

#else

fwr_status fwr_av_cuda_create(fwr_device *device, AVBufferRef **context, fwr_stream **stream) {
    (void)device;
    (void)context;
    (void)stream;
    return fwr_fail(FWR_ERR_UNSUPPORTED, "frameweir was built without CUDA");
}

#endif
