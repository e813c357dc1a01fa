/* The functions of frameweir._native, a table for each part. _native.pyi declares them. */
#ifndef PYTHON_NATIVE_MODULE_H
#define PYTHON_NATIVE_MODULE_H

#include "call.h"

extern PyMethodDef batch_methods[], batcher_methods[], buffer_methods[], callback_stage_methods[],
    camera_methods[], clip_methods[], device_methods[], dlpack_methods[], frame_methods[],
    pipeline_methods[], stage_methods[], metadata_methods[];

#endif
