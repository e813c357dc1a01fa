/* The public functions of tensors. */
#include "api/tensor/tensor.h"

#include "api/deinterlace.h"
#include "api/graph.h"
#include "api/lut.h"
#include "base/error.h"
#include "media/ffmpeg/container.h"
#include "pipeline/run/io.h"
#include "stages/tensor/geometry.h"
#include "stages/tensor/params.h"
#include "stages/tensor/plan.h"
#include "stages/tensor/stage.h"

fwr_status fwr_graph_add_tensor(fwr_pipeline *p, fwr_port **port, const fwr_tensor_params *given,
                                int *width, int *height) {
    fwr_tensor_params params;
    fwr_stage *stage;

    FWR_TRY(fwr_graph_check(p, port, 1));
    FWR_TRY(fwr_tensor_params_read(&params, given));
    FWR_TRY(fwr_graph_deinterlace(p, port));
    if (!params.keep_hdr)
        FWR_TRY(fwr_graph_tone_map_for(p, port, FWR_RGB24, NULL));
    FWR_TRY(fwr_graph_adapt(p, port, NULL, FWR_MEMORY_DEVICE));

    const fwr_video *video = fwr_port_video(*port);
    const fwr_orientation shown = fwr_container_orientation(&(fwr_container){0}, video);
    const fwr_tensor_source source = {&video->format, NULL, shown.mirror, shown.degrees};

    fwr_tensor_source_size(&params, &source, width, height);
    FWR_TRY(fwr_tensor_params_complete(&params, *width, *height));
    FWR_TRY(fwr_tensor_stage_create(fwr_graph_device(p), video, shown.mirror, shown.degrees,
                                    &params, &stage));
    return fwr_graph_add(p, stage, (fwr_port *[]){*port}, 1, port);
}

fwr_port *fwr_add_tensor(fwr_pipeline *p, fwr_port *source, const fwr_tensor_params *params) {
    int width, height;
    const fwr_status status = fwr_graph_add_tensor(p, &source, params, &width, &height);

    return fwr_graph_record_error(p, status) ? source : NULL;
}

fwr_status fwr_frame_tensor(const fwr_frame *frame, fwr_tensor *tensor) {
    if (!frame || !tensor)
        return fwr_fail(FWR_ERR_USAGE, "the frame or the tensor is NULL");

    const fwr_image *image = &frame->image;
    if (!fwr_is_tensor(image->format) || image->format == FWR_BYTES)
        return fwr_fail(FWR_ERR_USAGE,
                        "the frame is %s, not a tensor; put fwr_add_tensor() before its output",
                        fwr_format_name(image->format));

    const bool planar = image->format < FWR_TENSOR_HWC_U8;
    const fwr_tensor_params params = {
        .width = image->width,
        .height = image->height,
        .dtype = (fwr_dtype)(image->format - (planar ? FWR_TENSOR_CHW_U8 : FWR_TENSOR_HWC_U8)),
        .layout = planar ? FWR_CHW : FWR_HWC};
    *tensor =
        fwr_tensor_describe(&params, image->data[0], fwr_io_port_of(frame)->stage->memory, NULL, 0);
    return FWR_OK;
}

fwr_status fwr_tensor_map(const fwr_tensor_params *given, int width, int height,
                          const fwr_tensor_crop *crop, fwr_tensor_mapping *mapping) {
    fwr_tensor_params params;

    if (!mapping || width > FWR_MAX_SIDE || height > FWR_MAX_SIDE)
        return fwr_fail(FWR_ERR_USAGE, "the mapping is NULL, or a side is above %d", FWR_MAX_SIDE);
    FWR_TRY(fwr_tensor_params_read(&params, given));
    FWR_TRY(fwr_tensor_params_complete(&params, width, height));
    if (!crop)
        crop = &params.crop;

    const fwr_tensor_geometry g = fwr_tensor_geometry_of(&params, width, height, crop);
    if (!g.x.from_count)
        return fwr_tensor_crop_check(crop, width, height);

    mapping->scale_x = (crop->flip ? -1.0 : 1.0) * g.x.from_count / g.x.to_count;
    mapping->scale_y = (double)g.y.from_count / g.y.to_count;
    mapping->offset_x = g.x.from + (crop->flip ? g.x.from_count : 0) - g.x.to * mapping->scale_x;
    mapping->offset_y = g.y.from - g.y.to * mapping->scale_y;
    return FWR_OK;
}
