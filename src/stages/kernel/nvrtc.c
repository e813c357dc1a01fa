/* Finds NVRTC and runs it. Its few calls are declared here, since a toolkit may lack its header. */
#include "stages/kernel/nvrtc.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/os/dynlib.h"
#include "base/os/path.h"
#include "base/os/thread.h"
#include "device/cuda/driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_OPTIONS = 256,
    MAX_ARCHITECTURES = 128
};

extern const unsigned char fwr_kernel_args_header[];

/* One of a program's results. Like every call here, both return zero for success. */
typedef struct result_calls {
    int (*size)(void *program, size_t *size);
    int (*get)(void *program, char *data);
} result_calls;

static struct {
    int (*version)(int *major, int *minor);
    const char *(*error_string)(int result);
    int (*architecture_count)(int *count);
    int (*architectures)(int *capabilities);
    int (*create)(void **program, const char *text, const char *name, int header_count,
                  const char *const *headers, const char *const *header_names);
    int (*destroy)(void **program);
    int (*compile)(void *program, int option_count, const char *const *options);
    result_calls log, ptx, cubin;
} nvrtc;

static const struct {
    const char *symbol;
    void *pointer;
} bindings[] = {
    {"nvrtcVersion", &nvrtc.version},
    {"nvrtcGetErrorString", &nvrtc.error_string},
    {"nvrtcGetNumSupportedArchs", &nvrtc.architecture_count},
    {"nvrtcGetSupportedArchs", &nvrtc.architectures},
    {"nvrtcCreateProgram", &nvrtc.create},
    {"nvrtcDestroyProgram", &nvrtc.destroy},
    {"nvrtcCompileProgram", &nvrtc.compile},
    {"nvrtcGetProgramLogSize", &nvrtc.log.size},
    {"nvrtcGetProgramLog", &nvrtc.log.get},
    {"nvrtcGetPTXSize", &nvrtc.ptx.size},
    {"nvrtcGetPTX", &nvrtc.ptx.get},
    {"nvrtcGetCUBINSize", &nvrtc.cubin.size},
    {"nvrtcGetCUBIN", &nvrtc.cubin.get},
};

static fwr_once load_once = FWR_ONCE_INIT;
static int newest_major;
static char library_path[4096]; /* empty unless it is open; has the patch level in its name */
static char toolkit_includes[2][4200];

/* NVRTC opens its builtins by their bare name, which fails if its folder is not on the loader's
 * path. */
static void open_builtins(const char *folder) {
    char name[sizeof library_path + 64];
    int major = 0, minor = 0;

    nvrtc.version(&major, &minor);
    snprintf(name, sizeof name, "%s/libnvrtc-builtins.so.%d.%d", folder, major, minor);
    (void)fwr_dynlib_open(name);
}

static bool try_library(const char *folder, int major) {
    char name[64];

    snprintf(name, sizeof name, "%slibnvrtc.so.%d", folder, major);
    void *library = fwr_dynlib_open(name);

    for (int i = 0; library && i < FWR_COUNT(bindings); i++) {
        void *address = fwr_dynlib_symbol(library, bindings[i].symbol);

        if (!address)
            return false;
        memcpy(bindings[i].pointer, &address, sizeof address);
    }
    if (!library)
        return false;

    char *path = fwr_dynlib_path_of(fwr_dynlib_symbol(library, "nvrtcVersion"));
    char *directory = path ? fwr_path_folder(path) : NULL;

    if (directory)
        open_builtins(directory);
    snprintf(library_path, sizeof library_path, "%s", path ? path : name);
    snprintf(toolkit_includes[0], sizeof toolkit_includes[0], "-I%s/../include",
             directory ? directory : "/usr/local/cuda/lib64");
    snprintf(toolkit_includes[1], sizeof toolkit_includes[1], "-I%s/../include/cccl",
             directory ? directory : "/usr/local/cuda/lib64");
    free(directory);
    free(path);
    return true;
}

static void load(void) {
    int version = 0;

    fwr_cuda.driver_version(&version);
    newest_major = version / 1000;
    for (int major = newest_major; major >= 12; major--) {
        if (try_library("", major) || try_library("/usr/local/cuda/lib64/", major))
            return;
    }
}

fwr_status fwr_nvrtc_load(void) {
    fwr_call_once(&load_once, load);
    if (!*library_path)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "compiling CUDA source needs NVRTC; put the folder of libnvrtc.so.%d in "
                        "LD_LIBRARY_PATH, or give PTX or a cubin",
                        newest_major);
    return FWR_OK;
}

void fwr_nvrtc_add_to_key(fwr_bytes *key) {
    int version[2] = {0};

    nvrtc.version(&version[0], &version[1]);
    fwr_bytes_add_field(key, version, sizeof version);
    fwr_bytes_add_text_field(key, library_path);
    fwr_bytes_add_text_field(key, (const char *)fwr_kernel_args_header);
    fwr_bytes_add_text_field(key, FWR_VERSION);
}

/* The GPU's own architecture or, if this NVRTC is too old to know it, the newest before it. */
static int best_architecture(int capability) {
    int known[MAX_ARCHITECTURES], count = 0, best = 0;

    if (nvrtc.architecture_count(&count) || count > MAX_ARCHITECTURES || nvrtc.architectures(known))
        return capability;
    for (int i = 0; i < count; i++) {
        if (known[i] <= capability)
            best = FWR_MAX(best, known[i]);
    }
    return best ? best : capability;
}

static fwr_status fetch(void *program, const result_calls *calls, bool is_text, fwr_bytes *bytes) {
    size_t size = 0;

    if (calls->size(program, &size) || size <= 1)
        return FWR_OK;

    char *buffer = fwr_bytes_extend(bytes, size);
    if (!buffer || calls->get(program, buffer))
        return fwr_out_of_memory();
    bytes->size = is_text ? strlen(buffer) : size;
    return FWR_OK;
}

static bool names_architecture(const char *option) {
    return !strncmp(option, "-arch", 5) || !strncmp(option, "--gpu-architecture", 18);
}

static fwr_status build(void *program, const fwr_cuda_source *source, int capability,
                        fwr_code *code, fwr_bytes *log) {
    char buffer[48], architecture[32];
    const char *options[MAX_OPTIONS + 5] = {"--pre-include=frameweir/kernel_args.h", buffer};
    const int best = best_architecture(capability);
    bool has_architecture = false;
    int count = 2;

    snprintf(buffer, sizeof buffer, "-DFWR_KERNEL_INPUT_ROOM=%d", source->input_capacity);

    for (const char *const *option = source->options; *option; option++) {
        if (option - source->options == MAX_OPTIONS)
            return fwr_fail(FWR_ERR_USAGE, "it has more than %d options; end the list with NULL",
                            MAX_OPTIONS);
        has_architecture |= names_architecture(*option);
        options[count++] = *option;
    }
    options[count++] = toolkit_includes[0];
    options[count++] = toolkit_includes[1];
    snprintf(architecture, sizeof architecture, "-arch=%s_%d",
             best == capability ? "sm" : "compute", best);
    if (!has_architecture)
        options[count++] = architecture;

    const int result = nvrtc.compile(program, count, options);
    FWR_TRY(fetch(program, &nvrtc.log, true, log));
    while (log->size && log->data[log->size - 1] == '\n')
        log->data[--log->size] = '\0';
    if (result)
        return fwr_fail(FWR_ERR_INPUT, "it does not compile:\n%s",
                        log->size ? log->data : nvrtc.error_string(result));

    FWR_TRY(fetch(program, &nvrtc.ptx, true, &code->ptx));
    FWR_TRY(fetch(program, &nvrtc.cubin, false, &code->binary));
    if (!code->ptx.size)
        return fwr_fail(FWR_ERR_USAGE,
                        "its options make NVRTC produce no PTX; leave out -dlto and the like");
    return FWR_OK;
}

fwr_status fwr_nvrtc_compile(const fwr_cuda_source *source, int capability, fwr_code *code,
                             fwr_bytes *warnings) {
    /* A source that nvcc compiles too may include the host's header, of which it needs only
     * kernel_args.h. */
    const char *const names[] = {"frameweir/kernel_args.h", "frameweir/kernel.h"};
    const char *const headers[] = {(const char *)fwr_kernel_args_header, ""};
    void *program = NULL;
    const int result = nvrtc.create(&program, source->text, source->path, 2, headers, names);

    if (result)
        return fwr_fail(FWR_ERR_DEVICE, "nvrtcCreateProgram failed: %s",
                        nvrtc.error_string(result));

    const fwr_status status = build(program, source, capability, code, warnings);
    nvrtc.destroy(&program);
    return status;
}
