/* Adds the user's own stages, with the conversions that they ask for. */
#include "stages/kernel/kernel.h"

#include "api/graph.h"
#include "api/lut.h"
#include "api/pairing.h"
#include "base/error.h"
#include "base/params.h"
#include "stages/host/host.h"

/* The params that kernels and host stages share, on their inputs and output. */
typedef struct io_spec {
    fwr_port *const *more_inputs;
    size_t more_input_count;
    fwr_pixel_format format, output_format;
    fwr_color color, output_color;
    int width, height;
} io_spec;

#define IO_SPEC_OF(p)                                                                            \
    (&(io_spec){(p).more_inputs, (p).more_input_count, (p).format, (p).output_format, (p).color, \
                (p).output_color, (p).width, (p).height})

typedef struct stage_io {
    fwr_port *ports[FWR_MAX_INPUTS];
    int count;
    fwr_video output;
} stage_io;

static fwr_status derive_output(const fwr_video *first, const io_spec *spec, fwr_video *output) {
    fwr_format sized = first->format;

    if (!spec->width != !spec->height)
        return fwr_fail(FWR_ERR_USAGE, "the output's size is %dx%d; set both sides or neither",
                        spec->width, spec->height);

    *output = *first;
    if (spec->width && (spec->width != sized.width || spec->height != sized.height)) {
        sized.width = spec->width;
        sized.height = spec->height;
        /* The spherical metadata does not apply to a picture of another size. */
        output->sphere = (fwr_sphere){0};
        output->cubemap = false;
        output->field_order = FWR_PROGRESSIVE; /* nor do its rows alternate between fields */
        output->stereo = (fwr_stereo){0};
    }
    if (fwr_is_tensor(spec->output_format)) {
        output->format = (fwr_format){
            .width = sized.width, .height = sized.height, .pixel = spec->output_format};
        return fwr_format_complete_any(&output->format);
    }
    return fwr_format_derive(&sized, spec->output_format, &spec->output_color, &output->format);
}

static fwr_status connect_inputs(fwr_pipeline *pipeline, fwr_port *source, const io_spec *spec,
                                 int max_inputs, fwr_memory memory, stage_io *io) {
    if (spec->more_input_count >= (size_t)max_inputs)
        return fwr_fail(FWR_ERR_USAGE,
                        "this stage takes at most %d inputs, so .more_input_count cannot be %zu",
                        max_inputs, spec->more_input_count);
    if (!spec->more_inputs != !spec->more_input_count)
        return fwr_fail(FWR_ERR_USAGE, "set both .more_inputs and .more_input_count, or neither");

    io->count = 1 + (int)spec->more_input_count;
    for (int i = 0; i < io->count; i++)
        io->ports[i] = i ? spec->more_inputs[i - 1] : source;
    FWR_TRY(fwr_graph_check_any(pipeline, io->ports, io->count));
    FWR_TRY(fwr_graph_pair_inputs(pipeline, io->ports, io->count));

    for (int i = 0; i < io->count; i++) {
        fwr_format format;

        FWR_TRY(fwr_graph_tone_map_for(pipeline, &io->ports[i], spec->format, &spec->color));
        FWR_TRY(fwr_format_derive(&fwr_port_video(io->ports[i])->format, spec->format, &spec->color,
                                  &format));
        FWR_TRY(fwr_graph_adapt(pipeline, &io->ports[i], &format, memory));
    }
    return derive_output(fwr_port_video(io->ports[0]), spec, &io->output);
}

static fwr_status add_kernel(fwr_pipeline *pipeline, fwr_port *source,
                             const fwr_kernel_params *given, fwr_port **port) {
    fwr_kernel_params params;
    stage_io io = {0};
    fwr_stage *stage;

    FWR_TRY(fwr_graph_check_any(pipeline, &source, 1));
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(FWR_CHECK_RESERVED(params.reserved));
    FWR_TRY(connect_inputs(pipeline, source, IO_SPEC_OF(params), FWR_KERNEL_MAX_INPUTS,
                           FWR_MEMORY_DEVICE, &io));
    FWR_TRY(fwr_kernel_create(fwr_graph_device(pipeline), fwr_graph_log(pipeline), &params,
                              &io.output, &stage));
    return fwr_graph_add(pipeline, stage, io.ports, io.count, port);
}

fwr_port *fwr_add_kernel(fwr_pipeline *pipeline, fwr_port *source,
                         const fwr_kernel_params *params) {
    fwr_port *port = NULL;

    return fwr_graph_record_error(pipeline, add_kernel(pipeline, source, params, &port)) ? port
                                                                                         : NULL;
}

static fwr_status add_host_stage(fwr_pipeline *pipeline, fwr_port *source,
                                 const fwr_host_stage_params *given, fwr_port **port) {
    fwr_host_stage_params params;
    stage_io io = {0};
    fwr_stage *stage;

    FWR_TRY(fwr_graph_check_any(pipeline, &source, 1));
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(FWR_CHECK_RESERVED(params.reserved));
    FWR_TRY(
        connect_inputs(pipeline, source, IO_SPEC_OF(params), FWR_MAX_INPUTS, FWR_MEMORY_HOST, &io));
    if (params.sink && !fwr_format_equal(&io.output.format, &fwr_port_video(io.ports[0])->format))
        return fwr_fail(FWR_ERR_USAGE, "a sink has no output to give a size or format; to choose "
                                       "what it is handed, set .format");

    FWR_TRY(fwr_host_stage_create(fwr_graph_device(pipeline), &params, &io.output, &stage));
    return fwr_graph_add(pipeline, stage, io.ports, io.count, port);
}

fwr_port *fwr_add_host_stage(fwr_pipeline *pipeline, fwr_port *source,
                             const fwr_host_stage_params *params) {
    fwr_port *port = NULL;

    return fwr_graph_record_error(pipeline, add_host_stage(pipeline, source, params, &port)) ? port
                                                                                             : NULL;
}
