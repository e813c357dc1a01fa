/* Fills the table of driver calls, and turns the driver's errors into messages. */
#include "device/cuda/driver.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/os/blocking_call.h"
#include "base/os/dynlib.h"
#include "base/os/fork.h"
#include "device/cuda/wrap.h"
#include "device/device.h"

#include <stdio.h>
#include <string.h>

fwr_cuda_driver fwr_cuda;
static fwr_cuda_driver bound;

#define RECORDER(field, symbol, types)                           \
    static CUresult record_##field FWR_CUDA_PARAMS types {       \
        const int slot = fwr_blocking_call_begin(symbol);        \
        const CUresult result = bound.field FWR_CUDA_ARGS types; \
        fwr_blocking_call_end(slot);                             \
        return result;                                           \
    }

FWR_CUDA_EVERY_CALL(RECORDER)

#define RECORD(field, symbol, types) fwr_cuda.field = bound.field ? record_##field : NULL;

static void record_calls(void) {
    FWR_CUDA_EVERY_CALL(RECORD)
    /* It goes before nearly every other call, and only reads a thread-local variable. */
    fwr_cuda.context_get = bound.context_get;
}

typedef struct binding {
    const char *symbol;
    size_t offset;
} binding;

#define BINDING(field, symbol, types) {symbol, offsetof(fwr_cuda_driver, field)},

static const binding required[] = {FWR_CUDA_CALLS(BINDING)};
static const binding optional[] = {FWR_CUDA_OPTIONAL_CALLS(BINDING)
                                       FWR_CUDA_INTEROP_CALLS(BINDING)};

static fwr_once load_once = FWR_ONCE_INIT;
static fwr_status load_status;
static char load_message[512];
static unsigned load_generation;

/* Returns a symbol that the library lacks, or NULL. */
static const char *bind_all(void *library, const binding *bindings, int count) {
    const char *missing = NULL;

    for (int i = 0; i < count; i++) {
        void *address = fwr_dynlib_symbol(library, bindings[i].symbol);

        memcpy((char *)&bound + bindings[i].offset, &address, sizeof address);
        if (!address)
            missing = bindings[i].symbol;
    }
    return missing;
}

static atomic_bool inherited;

bool fwr_cuda_is_inherited(void) {
    return atomic_load(&inherited);
}

static fwr_status fork_error(void) {
    atomic_store(&inherited, true);
    return fwr_fail(FWR_ERR_UNSUPPORTED,
                    "CUDA was initialised before fork(), and does not work in the child; fork "
                    "before the first use of CUDA, or start workers with spawn (in PyTorch, "
                    "multiprocessing_context=\"spawn\")");
}

/* Kernels load on any driver of their toolkit's major release or a later one, and on no earlier
 * one; see "Minor Version Compatibility" in NVIDIA's "CUDA Compatibility". */
static fwr_status check_version(void) {
    const int needed = CUDA_VERSION / 1000;
    int version = 0;

    if (!fwr_cuda.driver_version || fwr_cuda.driver_version(&version) != CUDA_SUCCESS ||
        version / 1000 >= needed)
        return FWR_OK;
    return fwr_fail(FWR_ERR_UNSUPPORTED,
                    "the NVIDIA driver is for CUDA %d.%d, but this build needs one for CUDA %d%s; "
                    "update the driver%s",
                    version / 1000, version % 1000 / 10, needed,
                    needed == 12   ? " (release 525 or later)"
                    : needed == 13 ? " (release 580 or later)"
                                   : "",
                    version >= 12000 ? ", or build frameweir with that driver's CUDA toolkit" : "");
}

static fwr_status open_driver(void) {
    void *library = fwr_dynlib_open("libcuda.so.1");

    if (!library)
        return fwr_fail(FWR_ERR_UNSUPPORTED, "no NVIDIA driver is installed (%s)",
                        fwr_last_error());

    const char *missing = bind_all(library, required, FWR_COUNT(required));
    bind_all(library, optional, FWR_COUNT(optional));
    record_calls();

    FWR_TRY(check_version());
    if (missing)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "libcuda.so.1 lacks %s; install an NVIDIA driver for CUDA 12 or later",
                        missing);

    /* This is the driver's answer in a child whose parent used CUDA through another library. */
    const CUresult result = fwr_cuda.init(0);
    return result == CUDA_ERROR_NOT_INITIALIZED ? fork_error() : fwr_cuda_check(result, "cuInit");
}

static void load(void) {
    load_generation = fwr_fork_generation();
    load_status = open_driver();
    if (load_status != FWR_OK)
        snprintf(load_message, sizeof load_message, "%s", fwr_last_error());
}

fwr_status fwr_cuda_driver_load(void) {
    fwr_call_once(&load_once, load);
    if (load_status != FWR_OK)
        return fwr_fail(load_status, "%s", load_message);
    return load_generation == fwr_fork_generation() ? FWR_OK : fork_error();
}

static bool is_crash(CUresult result) {
    switch (result) {
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
        return true;
    default:
        return false;
    }
}

bool fwr_cuda_is_fatal(CUresult result) {
    return is_crash(result) || result == CUDA_ERROR_ECC_UNCORRECTABLE ||
           result == CUDA_ERROR_NVLINK_UNCORRECTABLE || result == CUDA_ERROR_EXTERNAL_DEVICE ||
           result == CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

static const char *remedy(CUresult result) {
    if (is_crash(result))
        return "; a kernel crashed, compute-sanitizer can say where, and the process must "
               "restart to use the GPU again";

    switch (result) {
    case CUDA_ERROR_NO_DEVICE:
        return "; check nvidia-smi and CUDA_VISIBLE_DEVICES";
    case CUDA_ERROR_OUT_OF_MEMORY:
        return "; use smaller frames, or close other programs on the GPU";
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
        return "; build the kernels for this GPU's architecture";
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
        return "; update the driver, or build with a toolkit no newer than it";
    default:
        return "";
    }
}

fwr_status fwr_cuda_failure(CUresult result, const char *call) {
    const char *name = NULL, *reason = NULL;

    if (fwr_cuda.error_name(result, &name) != CUDA_SUCCESS ||
        fwr_cuda.error_string(result, &reason) != CUDA_SUCCESS)
        fwr_set_error("%s failed with CUDA error %d", call, (int)result);
    else
        fwr_set_error("%s failed: %s (%s)%s", call, reason, name, remedy(result));

    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return FWR_ERR_MEMORY;
    return result == CUDA_ERROR_NO_DEVICE ? FWR_ERR_UNSUPPORTED : FWR_ERR_DEVICE;
}
