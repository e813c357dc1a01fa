/* Calls NPP, which not every CUDA installation has. The types mirror those of its nppdefs.h. */
#include "npp.h"

#include "gpu.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum {
    INTERPOLATE_LINEAR = 2,

    /* Of CUdevice_attribute. */
    THREADS_PER_BLOCK = 1,
    SHARED_MEMORY_PER_BLOCK = 8,
    MULTIPROCESSORS = 16,
    THREADS_PER_MULTIPROCESSOR = 39,
    CAPABILITY_MAJOR = 75,
    CAPABILITY_MINOR = 76,
};

typedef struct npp_size {
    int width, height;
} npp_size;

typedef struct npp_rectangle {
    int x, y, width, height;
} npp_rectangle;

typedef struct npp_context {
    void *stream;
    int device, multiprocessors, threads_per_multiprocessor, threads_per_block;
    size_t shared_memory_per_block;
    int capability_major, capability_minor;
    unsigned stream_flags;
    int reserved;
} npp_context;

static int (*remap_8u)(const uint8_t *from, npp_size, int from_step, npp_rectangle, const float *x,
                       int x_step, const float *y, int y_step, uint8_t *to, int to_step, npp_size,
                       int interpolation, npp_context);
static npp_context context;

static void *open_library(const char *folder, const char *name, int version) {
    char *path = bench_text("%slibnpp%s.so.%d", folder, name, version);
    void *library = dlopen(path, RTLD_NOW);

    free(path);
    return library;
}

static void *open_geometry(void) {
    static const char *const folders[] = {"", "/usr/local/cuda/lib64/"};

    for (int version = 13; version >= 12; version--) {
        for (int i = 0; i < BENCH_COUNT(folders); i++) {
            /* The loader might not find the core library that the other needs. */
            if (open_library(folders[i], "c", version))
                return open_library(folders[i], "ig", version);
        }
    }
    return NULL;
}

static int attribute(int which) {
    int value;

    GPU_OK(gpu.attribute(&value, which, 0));
    return value;
}

void npp_open(void) {
    void *library = open_geometry();
    void *address = library ? dlsym(library, "nppiRemap_8u_C1R_Ctx") : NULL;

    if (!address)
        bench_skip("its baseline needs NPP 12 or 13 in LD_LIBRARY_PATH or /usr/local/cuda/lib64");
    memcpy(&remap_8u, &address, sizeof address);

    context = (npp_context){.multiprocessors = attribute(MULTIPROCESSORS),
                            .threads_per_multiprocessor = attribute(THREADS_PER_MULTIPROCESSOR),
                            .threads_per_block = attribute(THREADS_PER_BLOCK),
                            .shared_memory_per_block = (size_t)attribute(SHARED_MEMORY_PER_BLOCK),
                            .capability_major = attribute(CAPABILITY_MAJOR),
                            .capability_minor = attribute(CAPABILITY_MINOR),
                            .stream_flags = GPU_STREAM_NON_BLOCKING};
}

void npp_remap(const plane_map *map, uint8_t *to, const uint8_t *from, void *stream) {
    const npp_size size = {map->width, map->height};
    const int map_step = map->width * (int)sizeof(float);

    context.stream = stream;
    const int status =
        remap_8u(from, size, map->width, (npp_rectangle){0, 0, map->width, map->height}, map->x,
                 map_step, map->y, map_step, to, map->width, size, INTERPOLATE_LINEAR, context);
    if (status != 0)
        bench_fail("nppiRemap_8u_C1R_Ctx gave status %d", status);
}
