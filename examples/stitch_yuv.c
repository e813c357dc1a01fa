/* Stitches planar YUV images from ordinary memory, back into ordinary memory.
 *
 * A thread for each camera pushes its images, and the main thread pulls the panoramas. That is all
 * it takes for uploads, kernels and downloads to overlap; -t writes a trace that shows it. */
#include <frameweir/frameweir.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char usage[] =
    "usage: stitch_yuv [OPTION]... WxH OUTPUT.yuv CAMERA.yuv...\n"
    "Each file is one or more raw I420 images.\n"
    "  -r RIG.pto     use the built-in stitcher, not this program's kernel for cameras in a row\n"
    "  -n FRAMES      loop the images up to this many frames\n"
    "  -t TRACE.json  write a timeline for ui.perfetto.dev\n"
    "  -c             run on the CPU even if there is a GPU\n";

/* Defines a function both here and as text for the CUDA compiler, with a kernel that calls it. */
#define FOR_BOTH_DEVICES(...)                                                                \
    __VA_ARGS__                                                                              \
    static const char row_source[] =                                                         \
        "__device__ " #__VA_ARGS__ "\n"                                                      \
        "extern \"C\" __global__ void row(const __grid_constant__ fwr_kernel_args args) {\n" \
        "    const int x = blockIdx.x * blockDim.x + threadIdx.x;\n"                         \
        "    const int y = blockIdx.y * blockDim.y + threadIdx.y;\n"                         \
        "    if (x < args.output.width && y < args.output.height)\n"                         \
        "        blend_pixel(&args, x, y);\n"                                                \
        "}\n";

/* Cameras stand in a row, and each fades into the next where they overlap. The value is the number
 * of pixels from one to the next, which is even. */
FOR_BOTH_DEVICES(static void blend_pixel(const fwr_kernel_args *args, int x, int y) {
    const int step = *FWR_VALUES(int, *args), overlap = args->input[0].width - step;
    const int camera = x / step < args->input_count ? x / step : args->input_count - 1;
    const int column = x - camera * step;

    for (int plane = 0; plane < (x % 2 || y % 2 ? 1 : 3); plane++) {
        const int shift = plane > 0, row = y >> shift;
        int value = FWR_ROW(unsigned char, args->input[camera], plane, row)[column >> shift];

        if (camera > 0 && column < overlap) {
            const unsigned char *left = FWR_ROW(unsigned char, args->input[camera - 1], plane, row);
            const int sum = value * column + left[(column + step) >> shift] * (overlap - column);

            value = (sum + overlap / 2) / overlap;
        }
        FWR_ROW(unsigned char, args->output, plane, row)[x >> shift] = (unsigned char)value;
    }
})

static int row_on_cpu(void *user, const fwr_kernel_args *args) {
    (void)user;
    for (int y = 0; y < args->output.height; y++) {
        for (int x = 0; x < args->output.width; x++)
            blend_pixel(args, x, y);
    }
    return 0;
}

typedef struct options {
    const char *rig, *trace, *output;
    char **inputs;
    int cameras, width, height;
    long frames;
    fwr_device_kind device;
} options;

/* Images one after another in ordinary memory, and the port that they go to or come from. */
typedef struct clip {
    unsigned char *pixels;
    size_t image_size;
    long images, frames;
    fwr_port *port;
    pthread_t thread;
} clip;

static void require(bool met, const char *message) {
    if (!met) {
        fprintf(stderr, "stitch_yuv: %s\n", message);
        exit(1);
    }
}

static void require_file(bool met, const char *path) {
    if (!met) {
        perror(path);
        exit(1);
    }
}

static void check(fwr_status status) {
    require(status == FWR_OK, fwr_last_error());
}

static fwr_image image_of(const clip *c, long frame) {
    return (fwr_image){.data = {c->pixels + (size_t)(frame % c->images) * c->image_size}};
}

static clip read_clip(const char *path, size_t image_size) {
    FILE *file = fopen(path, "rb");
    struct stat about;

    require_file(file && fstat(fileno(file), &about) == 0, path);

    const size_t size = (size_t)about.st_size;
    const long images = (long)(size / image_size);
    require(images > 0 && size % image_size == 0, "a file is not whole images of that size");

    const clip c = {.pixels = malloc(size), .image_size = image_size, .images = images};
    require_file(c.pixels && fread(c.pixels, 1, size, file) == size && fclose(file) == 0, path);
    return c;
}

/* A failure here is the pipeline's, so the main thread gets it too. */
static void *push_clip(void *argument) {
    const clip *c = argument;

    for (long frame = 0; frame < c->frames; frame++) {
        const fwr_image image = image_of(c, frame);

        if (fwr_push(c->port, &image, FWR_FOREVER) != FWR_OK)
            break;
    }
    return NULL;
}

static fwr_port *add_stitcher(fwr_pipeline *p, fwr_port *const *cameras, const options *o) {
    if (o->rig) {
        fwr_rig *rig;

        check(fwr_rig_load(o->rig, NULL, &rig));
        fwr_port *panorama = fwr_add_stitch(p, cameras, o->cameras, fwr_stitch_params(.rig = rig));
        fwr_rig_destroy(rig);
        return panorama;
    }

    /* Neighbours share about an eighth of their width. */
    const int step = (o->width - o->width / 8 + 1) / 2 * 2;
    return fwr_add_kernel(
        p, cameras[0],
        fwr_kernel_params(.source = row_source, .cpu = row_on_cpu, .more_inputs = cameras + 1,
                          .more_input_count = (size_t)o->cameras - 1,
                          .width = o->width + (o->cameras - 1) * step, .height = o->height,
                          .values = &step, .values_size = sizeof step, .pure = true));
}

static bool parse(int argc, char **argv, options *o) {
    for (int option; (option = getopt(argc, argv, "r:n:t:c")) != -1;) {
        if (option == 'r')
            o->rig = optarg;
        else if (option == 'n')
            o->frames = strtol(optarg, NULL, 10);
        else if (option == 't')
            o->trace = optarg;
        else if (option == 'c')
            o->device = FWR_DEVICE_CPU;
        else
            return false;
    }
    o->cameras = argc - optind - 2;
    if (argc - optind < 2)
        return false;
    o->output = argv[optind + 1];
    o->inputs = argv + optind + 2;
    return sscanf(argv[optind], "%5dx%5d", &o->width, &o->height) == 2 &&
           fwr_image_size(FWR_I420, o->width, o->height) > 0;
}

int main(int argc, char **argv) {
    options o = {0};
    clip cameras[FWR_MAX_INPUTS] = {0};
    fwr_port *ports[FWR_MAX_INPUTS] = {0};
    fwr_device *device;

    if (!parse(argc, argv, &o) || o.cameras < 1 || o.cameras > FWR_MAX_INPUTS) {
        fputs(usage, stderr);
        return 2;
    }
    check(fwr_device_open(fwr_device_params(.kind = o.device), &device));

    fwr_pipeline *p = fwr_pipeline_create(device, fwr_pipeline_params(.trace = o.trace != NULL));
    for (int i = 0; i < o.cameras; i++) {
        cameras[i] = read_clip(o.inputs[i], fwr_image_size(FWR_I420, o.width, o.height));
        require(cameras[i].images == cameras[0].images, "the files differ in length");
        cameras[i].frames = o.frames > cameras[i].images ? o.frames : cameras[i].images;
        cameras[i].port = ports[i] = fwr_add_input(
            p, fwr_input_params(.width = o.width, .height = o.height, .format = FWR_I420));
    }

    clip panoramas = {.images = cameras[0].images, .frames = cameras[0].frames};
    fwr_port_info *info = fwr_port_info(.width = 0);

    panoramas.port = fwr_add_output(p, add_stitcher(p, ports, &o), NULL);
    check(fwr_pipeline_start(p));
    check(fwr_port_describe(panoramas.port, info));
    panoramas.image_size = fwr_image_size(FWR_I420, info->width, info->height);
    panoramas.pixels = calloc((size_t)panoramas.images, panoramas.image_size);
    require(panoramas.pixels, "out of memory");

    for (int i = 0; i < o.cameras; i++)
        require(!pthread_create(&cameras[i].thread, NULL, push_clip, &cameras[i]),
                "out of threads");
    for (long frame = 0; frame < panoramas.frames; frame++) {
        fwr_image image = image_of(&panoramas, frame);

        check(fwr_pull_into(panoramas.port, &image, FWR_FOREVER));
    }
    for (int i = 0; i < o.cameras; i++) {
        pthread_join(cameras[i].thread, NULL);
        free(cameras[i].pixels);
    }
    check(fwr_pipeline_finish(p, FWR_FOREVER));
    if (o.trace)
        check(fwr_pipeline_write_trace(p, o.trace));
    fwr_pipeline_destroy(p);
    fwr_device_close(device);

    FILE *file = fopen(o.output, "wb");
    const size_t size = (size_t)panoramas.images * panoramas.image_size;
    require_file(file && fwrite(panoramas.pixels, 1, size, file) == size && fclose(file) == 0,
                 o.output);
    free(panoramas.pixels);
    printf("stitched %ld frames of %dx%d\n", panoramas.frames, info->width, info->height);
    return 0;
}
