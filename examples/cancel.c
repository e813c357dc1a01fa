/* A viewer that scrubs through a file: it asks for frames, and changes its mind.
 *
 *     cancel FILE [cpu|cuda]
 *
 * It requests every frame in the background. Then the user jumps to the last one, whose priority is
 * raised, and only every tenth of the others is still wanted, as a thumbnail. Cancelled frames are
 * not decoded unless a wanted one refers to them, and nobody has to ask when a surface may be
 * freed. */
#include <frameweir/frameweir.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_FRAMES = 1024
};

static void must(fwr_status status) {
    if (status == FWR_OK)
        return;
    fprintf(stderr, "cancel: %s\n", fwr_last_error());
    exit(1);
}

int main(int argc, char **argv) {
    fwr_device_kind kind = FWR_DEVICE_AUTO;
    fwr_port_info file = {.struct_size = sizeof file};
    fwr_counts counts = {.struct_size = sizeof counts};
    fwr_job_id jobs[MAX_FRAMES];
    fwr_device *device;
    fwr_frame *frame;
    fwr_status status;

    if (argc < 2) {
        fprintf(stderr, "usage: cancel FILE [cpu|cuda]\n");
        return 2;
    }
    if (argc > 2)
        kind = strcmp(argv[2], "cuda") == 0 ? FWR_DEVICE_CUDA : FWR_DEVICE_CPU;
    must(fwr_device_open(fwr_device_params(.kind = kind), &device));

    fwr_pipeline *p = fwr_pipeline_create(device, fwr_pipeline_params(.max_requests = MAX_FRAMES));
    fwr_port *frames = fwr_add_decoder(p, fwr_decoder_params(.url = argv[1], .on_demand = true));
    fwr_port *out =
        fwr_add_output(p, frames, fwr_output_params(.format = FWR_RGB24, .any_order = true));
    must(fwr_pipeline_start(p));
    must(fwr_port_describe(frames, &file));

    const int count = file.frame_count < MAX_FRAMES ? (int)file.frame_count : MAX_FRAMES;
    for (int i = 0; i < count; i++)
        must(fwr_request(p, i, NULL, FWR_FOREVER, &jobs[i]));

    for (int i = count - 1; i >= 0; i--) {
        if (i == count - 1)
            must(fwr_job_set_priority(p, jobs[i], 1));
        else if (i % 10 != 0)
            must(fwr_job_cancel(p, jobs[i]));
    }

    fwr_pipeline_stop(p);
    while ((status = fwr_pull(out, FWR_FOREVER, &frame)) == FWR_OK) {
        const fwr_image *image = fwr_frame_image(frame);
        const uint8_t *pixel = image->data[0];

        printf("%.3f s: red %d\n", (double)image->pts * file.time_base.num / file.time_base.den,
               pixel[0]);
        fwr_release(frame);
    }
    must(status == FWR_END ? fwr_pipeline_wait(p, FWR_FOREVER) : status);

    must(fwr_pipeline_counts(p, out, &counts));
    printf("%lld requested: %lld delivered, %lld cancelled\n", (long long)counts.admitted,
           (long long)counts.delivered, (long long)counts.cancelled);
    fwr_pipeline_destroy(p);
    fwr_device_close(device);
    return 0;
}
