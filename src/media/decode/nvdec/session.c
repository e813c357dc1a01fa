/* The calls of libnvcuvid on one decoder. It neither crops nor scales, so its pictures are exact.
 */
#include "media/decode/nvdec/session.h"

#include "base/error.h"
#include "base/os/clock.h"

#include <stdlib.h>

#define STATUS_POLL FWR_MS(0.1)
#define LONGEST_DECODE FWR_SECONDS(1)

enum {
    OUTPUT_SURFACES = 2,
    OVERHEAD_BYTES = 32 << 20, /* of bitstream buffers and the like; an estimate */
};

bool fwr_nvdec_shape_fits(const fwr_nvdec_shape *shape, const fwr_nvdec_shape *most) {
    return shape->kind.codec == most->kind.codec && shape->kind.chroma == most->kind.chroma &&
           shape->kind.depth == most->kind.depth && shape->width <= most->width &&
           shape->height <= most->height && shape->surfaces <= most->surfaces;
}

size_t fwr_nvdec_shape_bytes(const fwr_nvdec_shape *shape) {
    const size_t samples = (size_t)shape->width * (size_t)shape->height *
                           (shape->kind.chroma == FWR_CUVID_444 ? 6 : 3) / 2;

    return samples * (shape->kind.depth > 8 ? 2 : 1) * (size_t)(shape->surfaces + OUTPUT_SURFACES) +
           OVERHEAD_BYTES;
}

/* Ends a call that began with the device's `enter`. */
static fwr_status leave(fwr_nvdec_session *s, bool entered, int code, const char *action) {
    s->device->ops->leave(entered);
    if (!code)
        return FWR_OK;
    s->broken = true;
    return fwr_fail(code == FWR_CUVID_OUT_OF_MEMORY ? FWR_ERR_MEMORY : FWR_ERR_DEVICE,
                    "NVDEC cannot %s %dx%d (CUDA error %d)", action, s->width, s->height, code);
}

static fwr_cuvid_rectangle all_of(const fwr_nvdec_shape *shape) {
    return (fwr_cuvid_rectangle){0, 0, (int16_t)shape->width, (int16_t)shape->height};
}

fwr_status fwr_nvdec_session_open(fwr_device *device, const fwr_nvdec_shape *shape,
                                  const fwr_nvdec_shape *most, fwr_nvdec_session **session) {
    const fwr_nvdec_kind *kind = &shape->kind;
    fwr_cuvid_create info = {.width = (unsigned)shape->width,
                             .height = (unsigned)shape->height,
                             .surfaces = (unsigned)most->surfaces,
                             .codec = (unsigned)kind->codec,
                             .chroma = (unsigned)kind->chroma,
                             .depth_minus_8 = (unsigned)kind->depth - 8,
                             .max_width = (unsigned)most->width,
                             .max_height = (unsigned)most->height,
                             .display_area = all_of(shape),
                             .output_format = kind->chroma == FWR_CUVID_444 ? FWR_CUVID_YUV444
                                              : kind->depth > 8             ? FWR_CUVID_P016
                                                                            : FWR_CUVID_NV12,
                             .target_width = (unsigned)shape->width,
                             .target_height = (unsigned)shape->height,
                             .output_surfaces = OUTPUT_SURFACES};
    fwr_nvdec_session *s = malloc(sizeof *s);

    if (!s)
        return fwr_out_of_memory();
    *s = (fwr_nvdec_session){.device = device,
                             .cuvid = fwr_cuvid_load(),
                             .most = *most,
                             .width = shape->width,
                             .height = shape->height,
                             .last_surface = -1};

    const bool entered = device->ops->enter(device);
    const fwr_status status =
        leave(s, entered, s->cuvid->create(&s->handle, &info), "open a decoder for");
    if (status == FWR_OK)
        *session = s;
    else
        free(s);
    return status;
}

void fwr_nvdec_session_close(fwr_nvdec_session *s) {
    if (!atomic_load(&s->device->abandoned)) {
        const bool entered = s->device->ops->enter(s->device);

        s->cuvid->destroy(s->handle);
        s->device->ops->leave(entered);
    }
    free(s);
}

/* Zero where the GPU cannot tell. */
static uint32_t status_of(const fwr_nvdec_session *s, int surface) {
    fwr_cuvid_status status = {0};

    return s->cuvid->get_status(s->handle, surface, &status) ? 0 : status.status;
}

fwr_status fwr_nvdec_session_reconfigure(fwr_nvdec_session *s, const fwr_nvdec_shape *shape) {
    fwr_cuvid_reconfigure info = {.width = (unsigned)shape->width,
                                  .height = (unsigned)shape->height,
                                  .target_width = (unsigned)shape->width,
                                  .target_height = (unsigned)shape->height,
                                  .surfaces = (unsigned)s->most.surfaces,
                                  .display_area = all_of(shape)};
    const bool entered = s->device->ops->enter(s->device);
    const int64_t deadline = fwr_deadline(LONGEST_DECODE);

    /* The last stream may have left pictures in the queue that it never mapped. */
    while (s->last_surface >= 0 && status_of(s, s->last_surface) == FWR_CUVID_IN_PROGRESS &&
           fwr_now() < deadline)
        fwr_sleep(STATUS_POLL);

    s->width = shape->width;
    s->height = shape->height;
    s->last_surface = -1;
    return leave(s, entered, s->cuvid->reconfigure(s->handle, &info), "reconfigure a decoder for");
}

fwr_status fwr_nvdec_session_decode(fwr_nvdec_session *s, fwr_cuvid_picture *picture) {
    const bool entered = s->device->ops->enter(s->device);

    s->last_surface = picture->surface;
    return leave(s, entered, s->cuvid->decode(s->handle, picture), "decode a picture of");
}

fwr_status fwr_nvdec_session_map(fwr_nvdec_session *s, int surface, fwr_stream *stream,
                                 fwr_nvdec_mapping *mapping) {
    fwr_cuvid_map params = {.progressive = 1, .stream = stream};
    unsigned long long address = 0;
    unsigned pitch = 0;
    const bool entered = s->device->ops->enter(s->device);
    const int code = s->cuvid->map(s->handle, surface, &address, &pitch, &params);

    *mapping =
        (fwr_nvdec_mapping){.data = (uint8_t *)(uintptr_t)address,
                            .pitch = (int)pitch,
                            .damaged = !code && status_of(s, surface) >= FWR_CUVID_FIRST_ERROR};
    return leave(s, entered, code, "map a picture of");
}

void fwr_nvdec_session_unmap(fwr_nvdec_session *s, const uint8_t *data) {
    const bool entered = s->device->ops->enter(s->device);

    s->broken |= s->cuvid->unmap(s->handle, (uintptr_t)data) != 0;
    s->device->ops->leave(entered);
}
