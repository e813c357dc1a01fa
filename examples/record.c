/* Records generated images as H.264, through a kernel of its own.
 *
 *     record OUTPUT.mp4
 *
 * The kernel is a wipe: it inverts a band at the left, which widens with each frame. */
#include <frameweir/frameweir.h>

#include <stdio.h>

enum {
    WIDTH = 640,
    HEIGHT = 360,
    FRAMES = 80
};

static const char wipe_source[] =
    "__global__ void wipe(fwr_kernel_args args) {\n"
    "    const int x = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "    const int y = blockIdx.y * blockDim.y + threadIdx.y;\n"
    "    if (x >= args.output.width || y >= args.output.height)\n"
    "        return;\n"
    "\n"
    "    const unsigned char *in = FWR_ROW(unsigned char, args.input[0], 0, y);\n"
    "    unsigned char *out = FWR_ROW(unsigned char, args.output, 0, y);\n"
    "    for (int i = 3 * x; i < 3 * x + 3; i++)\n"
    "        out[i] = x < 8 * args.index ? 255 - in[i] : in[i];\n"
    "}\n";

/* The same for a machine without a GPU. */
static int wipe_on_cpu(void *user, const fwr_kernel_args *args) {
    (void)user;
    for (int y = 0; y < args->output.height; y++) {
        const unsigned char *in = FWR_ROW(unsigned char, args->input[0], 0, y);
        unsigned char *out = FWR_ROW(unsigned char, args->output, 0, y);

        for (int i = 0; i < 3 * args->output.width; i++)
            out[i] = i / 3 < 8 * args->index ? 255 - in[i] : in[i];
    }
    return 0;
}

/* Stands for a camera or a renderer. */
static void draw(unsigned char pixels[HEIGHT][WIDTH][3], int frame) {
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++) {
            pixels[y][x][0] = (unsigned char)(x * 255 / WIDTH);
            pixels[y][x][1] = (unsigned char)(y * 255 / HEIGHT);
            pixels[y][x][2] = (unsigned char)(frame * 255 / FRAMES);
        }
    }
}

static void print_line(void *user, fwr_log_level level, const char *line) {
    if (level != FWR_LOG_DEBUG)
        fprintf(user, "%s\n", line);
}

static fwr_status record(fwr_pipeline *p, const char *path) {
    static unsigned char pixels[HEIGHT][WIDTH][3];

    fwr_port *in =
        fwr_add_input(p, fwr_input_params(.width = WIDTH, .height = HEIGHT, .format = FWR_RGB24));
    fwr_port *wiped =
        fwr_add_kernel(p, in, fwr_kernel_params(.source = wipe_source, .cpu = wipe_on_cpu));
    fwr_add_encoder(p, wiped, fwr_encoder_params(.url = path));

    /* The start reports the first error of the calls above. */
    fwr_status status = fwr_pipeline_start(p);

    for (int frame = 0; status == FWR_OK && frame < FRAMES; frame++) {
        draw(pixels, frame);
        status = fwr_push(in, &(fwr_image){.data = {pixels}}, FWR_FOREVER);
    }
    return status == FWR_OK ? fwr_pipeline_finish(p, FWR_FOREVER) : status;
}

int main(int argc, char **argv) {
    fwr_device *device = NULL;

    if (argc != 2) {
        fprintf(stderr, "usage: record OUTPUT.mp4\n");
        return 2;
    }

    fwr_status status = fwr_device_open(fwr_device_params(.log = {print_line, stderr}), &device);
    fwr_pipeline *pipeline = status == FWR_OK ? fwr_pipeline_create(device, NULL) : NULL;

    status = pipeline ? record(pipeline, argv[1]) : FWR_ERR_DEVICE;
    if (status != FWR_OK)
        fprintf(stderr, "record: %s\n", fwr_last_error());

    fwr_pipeline_destroy(pipeline);
    fwr_device_close(device);
    return status != FWR_OK;
}
