/* Runs the encoder's kernels on either device. */
#ifndef FWR_CODEC_H264_DISPATCH_H
#define FWR_CODEC_H264_DISPATCH_H

#include "codec/h264/job.h"
#include "codec/h264/kernels.h"
#include "device/device.h"

/* Starts zeroed but for `device`. */
typedef struct fwr_h264_dispatcher {
    fwr_device *device;
    fwr_module *module;
    fwr_function *functions[FWR_H264_KERNEL_COUNT];
} fwr_h264_dispatcher;

fwr_status fwr_h264_dispatcher_load(fwr_h264_dispatcher *dispatcher);
void fwr_h264_dispatcher_unload(fwr_h264_dispatcher *dispatcher);

/* For the indices below `count`. On the CPU device it is done on return. */
fwr_status fwr_h264_dispatch(const fwr_h264_dispatcher *dispatcher, fwr_stream *stream,
                             fwr_h264_kernel kernel, const fwr_h264_job *job, int count);

/* The same for the first `jobs` of `work`, side by side. */
fwr_status fwr_h264_dispatch_all(const fwr_h264_dispatcher *dispatcher, fwr_stream *stream,
                                 fwr_h264_kernel kernel, const fwr_h264_work *work, int jobs);

#endif
