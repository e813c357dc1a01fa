/* Inserts the copies and conversions that a stage needs before it, and describes ports. */
#include "api/graph.h"

#include "base/error.h"
#include "base/params.h"
#include "stages/convert/convert.h"

fwr_status fwr_port_describe(const fwr_port *port, fwr_port_info *info) {
    if (!port)
        return fwr_fail(FWR_ERR_USAGE, "the port is NULL; fwr_pipeline_error() says why");

    const fwr_video *video = &port->stage->video;
    const fwr_port_info ours = {.width = video->format.width,
                                .height = video->format.height,
                                .format = video->format.pixel,
                                .color = video->format.color,
                                .memory = port->stage->memory,
                                .frame_rate = video->frame_rate,
                                .time_base = video->time_base,
                                .frame_count = video->frame_count};
    return fwr_params_write(info, &ours, sizeof ours);
}

static bool is_in_memory(const fwr_port *port, fwr_memory memory) {
    const fwr_device *device = fwr_graph_device(port->pipeline);

    if (port->buffers)
        return memory == FWR_MEMORY_HOST;
    return port->stage->memory == memory || !fwr_device_is_cuda(device) || device->info.integrated;
}

fwr_port *fwr_graph_inserted_after(const fwr_port *source, const fwr_format *format,
                                   fwr_memory memory) {
    fwr_port *port;

    for (int i = 0; (port = fwr_graph_port(source->pipeline, i)); i++) {
        if (port->inserted && port->inputs[0] == source && is_in_memory(port, memory) &&
            fwr_format_equal(&port->stage->video.format, format))
            return port;
    }
    return NULL;
}

static fwr_status move_to(fwr_pipeline *p, fwr_port **port, fwr_memory memory) {
    if (is_in_memory(*port, memory))
        return FWR_OK;

    fwr_port *moved = fwr_graph_inserted_after(*port, &(*port)->stage->video.format, memory);
    if (!moved)
        FWR_TRY(fwr_graph_copy(p, *port, memory, NULL, 0, &moved));
    moved->inserted = true;
    *port = moved;
    return FWR_OK;
}

static fwr_status convert_to(fwr_pipeline *p, fwr_port **port, const fwr_format *format) {
    if (fwr_is_tensor(fwr_port_video(*port)->format.pixel) || fwr_is_tensor(format->pixel))
        return fwr_fail(FWR_ERR_USAGE, "%s cannot be converted to %s; leave the format unset",
                        fwr_format_name(fwr_port_video(*port)->format.pixel),
                        fwr_format_name(format->pixel));
    FWR_TRY(move_to(p, port, FWR_MEMORY_DEVICE));

    fwr_port *converted = fwr_graph_inserted_after(*port, format, FWR_MEMORY_DEVICE);
    if (!converted) {
        fwr_stage *stage;

        FWR_TRY(fwr_convert_create(fwr_graph_device(p), &(*port)->stage->video, format, &stage));
        FWR_TRY(fwr_graph_add(p, stage, port, 1, &converted));
    }
    converted->inserted = true;
    *port = converted;
    return FWR_OK;
}

fwr_status fwr_graph_adapt(fwr_pipeline *p, fwr_port **port, const fwr_format *format,
                           fwr_memory memory) {
    if (format && !fwr_format_equal(format, &(*port)->stage->video.format))
        FWR_TRY(convert_to(p, port, format));
    FWR_TRY(move_to(p, port, memory));
    (*port)->host_reads |= memory == FWR_MEMORY_HOST;
    return FWR_OK;
}

fwr_port *fwr_graph_unadapted(fwr_port *port) {
    while (port->inserted)
        port = port->inputs[0];
    return port;
}

static void visit_unseen(fwr_port *port, bool (*visit)(fwr_port *port), bool *seen) {
    if (seen[port->index])
        return;
    seen[port->index] = true;

    if (visit(port)) {
        for (int i = 0; i < port->input_count; i++)
            visit_unseen(port->inputs[i], visit, seen);
    }
}

void fwr_graph_visit_upstream(fwr_port *port, bool (*visit)(fwr_port *port)) {
    bool seen[FWR_MAX_PORTS] = {false};

    visit_unseen(port, visit, seen);
}

fwr_status fwr_video_complete(fwr_video *video) {
    const fwr_rational *rate = &video->frame_rate, *base = &video->time_base;

    if (!rate->num && !rate->den)
        video->frame_rate = (fwr_rational){30, 1};
    if (!base->num && !base->den)
        video->time_base = (fwr_rational){rate->den, rate->num};
    if (rate->num <= 0 || rate->den <= 0 || base->num <= 0 || base->den <= 0)
        return fwr_fail(
            FWR_ERR_USAGE,
            "the frame rate %d/%d or the time base %d/%d is not positive; give both parts, "
            "as in {30000, 1001}",
            rate->num, rate->den, base->num, base->den);
    return fwr_format_complete_any(&video->format);
}
