/* Loads the driver and a compatible CUPTI, and subscribes to the callbacks. */
#include "driver.h"

#include "callback.h"
#include "calls.h"
#include "loader.h"
#include "real.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MIN_CUDA_MAJOR = 12,
    DEFAULT_HARDWARE_QUEUES = 8,
};

driver_table driver;

static pthread_mutex_t tables = PTHREAD_MUTEX_INITIALIZER;

void driver_lock(void) {
    REAL(pthread_mutex_lock)(&tables);
}

void driver_unlock(void) {
    REAL(pthread_mutex_unlock)(&tables);
}

static __attribute__((format(printf, 1, 2))) bool set_problem(const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(probe_trace->problem, sizeof probe_trace->problem, format, arguments);
    va_end(arguments);
    return false;
}

#define FIND(name)                                  \
    *(void **)&driver.name = dlsym(library, #name); \
    missing = driver.name ? missing : #name;

static bool open_driver(void) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    const char *missing = NULL;

    if (!library)
        return set_problem("the CUDA driver does not open: %s", dlerror());
    DRIVER_FUNCTIONS(FIND)
    *(void **)&driver.function_name = dlsym(library, "cuFuncGetName");
    *(void **)&driver.kernel_name = dlsym(library, "cuKernelGetName");
    return !missing || set_problem("the CUDA driver lacks %s; install one for CUDA %d or later",
                                   missing, MIN_CUDA_MAJOR);
}

static void *open_in_toolkit(const char *toolkit, const char *name) {
    static const char *const directories[] = {"lib64", "extras/CUPTI/lib64"};
    char path[PATH_MAX];
    void *library = NULL;

    for (size_t i = 0; toolkit && !library && i < sizeof directories / sizeof *directories; i++) {
        snprintf(path, sizeof path, "%s/%s/%s", toolkit, directories[i], name);
        library = dlopen(path, RTLD_NOW);
    }
    return library;
}

/* Prefers a copy that the program has loaded, as PyTorch does, since two in one process conflict.
 * CUPTI does not work on a driver that is older than itself. */
static void *find_cupti(int newest) {
    const char *home = getenv("CUDA_HOME");
    void *library = NULL;
    char name[32];

    for (int loaded = 1; loaded >= 0; loaded--) {
        for (int major = newest; !library && major >= MIN_CUDA_MAJOR; major--) {
            snprintf(name, sizeof name, "libcupti.so.%d", major);
            library = dlopen(name, RTLD_NOW | (loaded ? RTLD_NOLOAD : 0));
            if (!library && !loaded)
                library = open_in_toolkit(home ? home : "/usr/local/cuda", name);
        }
    }
    return library;
}

static bool open_cupti(void) {
    const char *missing = NULL;
    int version = 0;

    driver.cuDriverGetVersion(&version);

    void *library = find_cupti(version / 1000);
    if (!library)
        return set_problem(
            "CUPTI (libcupti.so.%d) was not found; it comes with the CUDA toolkit. Set "
            "CUDA_HOME to the toolkit, or add CUPTI's directory to LD_LIBRARY_PATH",
            version / 1000);
    CUPTI_FUNCTIONS(FIND)
    return !missing || set_problem("this CUPTI lacks %s; use that of the CUDA toolkit", missing);
}

static bool subscribe(void) {
    static const CUpti_CallbackId resources[] = {CUPTI_CBID_RESOURCE_MODULE_LOADED,
                                                 CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING};
    CUpti_SubscriberHandle handle;
    const char *reason = "an unknown error";
    CUptiResult result = driver.cuptiSubscribe(&handle, callback_dispatch, NULL);

    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        return set_problem(
            "another profiler holds CUPTI, which serves one at a time; run the program "
            "without Nsight, compute-sanitizer, cuda-gdb or a profiler of its own");
    if (result == CUPTI_SUCCESS) {
        calls_index();
        result = driver.cuptiEnableDomain(1, handle, CUPTI_CB_DOMAIN_DRIVER_API);
    }
    if (result == CUPTI_SUCCESS)
        result = driver.cuptiEnableDomain(1, handle, CUPTI_CB_DOMAIN_RUNTIME_API);
    for (size_t i = 0; result == CUPTI_SUCCESS && i < sizeof resources / sizeof *resources; i++)
        result = driver.cuptiEnableCallback(1, handle, CUPTI_CB_DOMAIN_RESOURCE, resources[i]);
    if (result == CUPTI_SUCCESS)
        return true;

    driver.cuptiGetResultString(result, &reason);
    return set_problem("CUPTI refuses with %s; use the CUPTI of this driver's CUDA version",
                       reason);
}

static void locate_driver(void) {
    const uint64_t inside = (uint64_t)driver.cuDriverGetVersion;

    loader_record_modules();
    for (uint32_t i = 0; i < probe_trace->module_count; i++) {
        if (inside >= probe_trace->modules[i].start && inside < probe_trace->modules[i].end) {
            driver.start = probe_trace->modules[i].start;
            driver.end = probe_trace->modules[i].end;
        }
    }
}

int InitializeInjection(void) {
    if (!probe_trace || probe_trace->cuda != CUDA_UNUSED || probe_forked_after_cuda())
        return 1;

    const char *connections = getenv("CUDA_DEVICE_MAX_CONNECTIONS");
    const long queues = connections ? strtol(connections, NULL, 10) : 0;
    probe_trace->hardware_queues = queues > 0 ? (uint32_t)queues : DEFAULT_HARDWARE_QUEUES;

    this_thread.in_probe++;
    const bool watched = open_driver() && open_cupti() && subscribe();
    locate_driver();
    dlerror();
    this_thread.in_probe--;

    probe_trace->cuda = watched ? CUDA_WATCHED : CUDA_UNWATCHED;
    return 1;
}
