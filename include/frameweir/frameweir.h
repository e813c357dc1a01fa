/* frameweir: video pipelines on the GPU. This header includes the whole API. */
#ifndef FRAMEWEIR_H
#define FRAMEWEIR_H

#include <frameweir/batch.h>
#include <frameweir/batcher.h>
#include <frameweir/buffer.h>
#include <frameweir/calibrate.h>
#include <frameweir/camera.h>
#include <frameweir/clips.h>
#include <frameweir/decoder.h>
#include <frameweir/device.h>
#include <frameweir/encoder.h>
#include <frameweir/files.h>
#include <frameweir/filters.h>
#include <frameweir/image.h>
#include <frameweir/io.h>
#include <frameweir/job.h>
#include <frameweir/kernel.h>
#include <frameweir/overlay.h>
#include <frameweir/parts.h>
#include <frameweir/pipeline.h>
#include <frameweir/rig.h>
#include <frameweir/stats.h>
#include <frameweir/status.h>
#include <frameweir/stitch.h>
#include <frameweir/surface.h>
#include <frameweir/telemetry.h>
#include <frameweir/tensor.h>
#include <frameweir/timeline.h>
#include <frameweir/views.h>
#include <frameweir/workload.h>

#endif
