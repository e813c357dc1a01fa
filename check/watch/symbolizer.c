/* Picks from a call stack the innermost frame in the program's own code. */
#include "symbolizer.h"

#include <ctype.h>
#include <string.h>

enum {
    UNWIND_TRIES = 8
};

static const char *const drivers[] = {"libcuda.so", "libcupti", "libnvidia-", "libnvcuvid", NULL};
static const char *const runtimes[] = {
    "libc.so",  "libc-",    "libpthread", "libstdc++",          "libc++",
    "libgcc_s", "ld-linux", "libcudart",  "libframeweir-check", NULL};
static const char *const headers[] = {"/usr/include/",   "/usr/lib/gcc/", "/include/c++/",
                                      "/cuda_runtime.h", "/include/crt/", "/cccl/",
                                      "/cuda/std/",      ".stub.c",       NULL};

/* Prefixes and substrings of the symbols of the C++ library and of a static CUDA runtime. */
static const char *const library_prefixes[] = {
    "_ZNSt", "_ZNKSt", "_ZNVSt",           "_ZSt", "_ZZNSt", "_ZN9__gnu_cxx",
    "cuda",  "__cuda", "libcudart_static", NULL};
static const char *const library_substrings[] = {
    "__gthread", "__glibcxx", "__device_stub", "cudaLaunchKernel", "__cudaLaunch", NULL};

static bool starts_with_any(const char *text, const char *const *starts) {
    for (; *starts; starts++)
        if (strncmp(text, *starts, strlen(*starts)) == 0)
            return true;
    return false;
}

static bool contains_any(const char *text, const char *const *parts) {
    for (; *parts; parts++)
        if (strstr(text, *parts))
            return true;
    return false;
}

bool address_is_in_driver(const trace_buffer *l, uint64_t address) {
    const trace_module *module = symbols_module(l, address);

    return module && starts_with_any(basename(module->path), drivers);
}

static bool is_in_program(symbolizer n, uint64_t address) {
    const trace_module *module = symbols_module(n.trace, address);

    return module && !address_is_in_driver(n.trace, address) &&
           !starts_with_any(basename(module->path), runtimes);
}

/* A launch goes through a stub, and before that through a function with the kernel's name. */
static bool find_line(symbolizer n, const uint64_t *frames, int count, location *found) {
    bool after_stub = false;

    *found = (location){0};
    for (int i = 0; i < count && found->caller_count < STATE_CALLERS; i++) {
        const inline_chain *point =
            is_in_program(n, frames[i] - 1) ? symbols_code(n.symbols, frames[i] - 1) : NULL;

        for (int j = 0; point && j < point->count; j++) {
            const source_line *at = &point->locations[j];
            const bool skipped = after_stub || !at->file || contains_any(at->file, headers);

            after_stub = at->function && strstr(at->function, "__device_stub");
            if (skipped || after_stub)
                continue;
            if (!found->file)
                *found = (location){.function = at->function, .file = at->file, .line = at->line};
            else if (found->caller_count < STATE_CALLERS)
                found->callers[found->caller_count++] = *at;
        }
    }
    return found->file != NULL;
}

/* In a stripped program, the static runtime's function has no name, but is known to come first. */
static location find_function(symbolizer n, const uint64_t *frames, int count, const char *call,
                              const char *kernel) {
    bool in_runtime = call && strncmp(call, "cuda", strlen("cuda")) == 0;

    for (int i = 0; i < count; i++) {
        const uint64_t address = frames[i] - 1;
        const trace_module *module = symbols_module(n.trace, address);

        in_runtime &= !module || !strstr(module->path, "libcudart");
        if (!is_in_program(n, address))
            continue;

        const char *symbol = symbols_function(n.symbols, address);
        if (symbol ? !starts_with_any(symbol, library_prefixes) &&
                         !contains_any(symbol, library_substrings) &&
                         !(kernel && strcmp(symbol, kernel) == 0)
                   : !in_runtime)
            return (location){.function = symbols_demangle(n.symbols, symbol),
                              .binary = symbols_offset(n.symbols, address)};
        in_runtime = false;
    }
    return (location){0};
}

static location location_of(symbolizer n, const uint64_t *frames, int count, const char *call,
                            const char *kernel) {
    location found;

    return find_line(n, frames, count, &found) ? found
                                               : find_function(n, frames, count, call, kernel);
}

static location location_of_site(symbolizer n, uint32_t index, const char *call,
                                 const char *kernel) {
    const trace_site *site = &n.trace->sites[index % TRACE_SITES];

    if (!n.symbols || site->count > TRACE_FRAMES)
        return (location){0};
    return location_of(n, site->frames, (int)site->count, call, kernel);
}

static const char *name_of(symbolizer n, uint32_t index) {
    const char *text = n.trace->names[index % TRACE_NAMES].text;

    return text[0] && !text[TRACE_NAME_SIZE - 1] ? text : NULL;
}

/* As in the source, without the version that the headers add. */
static const char *call_name(symbolizer n, const char *name) {
    char plain[TRACE_NAME_SIZE] = "";

    if (!name || !n.symbols)
        return name;
    memcpy(plain, name, strcspn(name + 1, "_") + 1);
    return symbols_demangle(n.symbols, name[0] == '_' ? name : plain);
}

/* For a call that CUPTI did not report: the outermost of CUDA's functions that has a symbol. */
static const char *name_on_stack(symbolizer n, uint32_t index) {
    const trace_site *site = &n.trace->sites[index % TRACE_SITES];
    const char *name = NULL;

    for (uint32_t i = 0; n.symbols && i < site->count && i < TRACE_FRAMES; i++) {
        const uint64_t address = site->frames[i] - 1;
        const char *symbol = symbols_function(n.symbols, address);
        const char *rest = symbol && strncmp(symbol, "cu", 2) == 0 ? symbol + 2 : "";

        rest += strncmp(rest, "da", 2) == 0 ? 2 : 0;
        if (isupper((unsigned char)rest[0]))
            name = symbol;
        else if (symbol && is_in_program(n, address) && !starts_with_any(symbol, library_prefixes))
            break;
    }
    return name;
}

const char *symbolize_function(symbolizer n, uint64_t address) {
    if (!n.symbols)
        return NULL;

    const char *name = symbols_demangle(n.symbols, symbols_function(n.symbols, address));
    return name ? name : symbols_offset(n.symbols, address);
}

void symbolize_default_location(symbolizer n, uint64_t function, location *at) {
    if (n.symbols && function && !at->file && !at->binary)
        *at = location_of(n, &(uint64_t){function + 1}, 1, NULL, NULL);
}

call_state symbolize_call(symbolizer n, const work_item *item) {
    const trace_call *call = &item->call;
    const char *name = call->name ? name_of(n, call->name) : name_on_stack(n, call->site);
    const char *kernel = name_of(n, call->kernel);

    return (call_state){.name = call_name(n, name),
                        .subject = call->work == WORK_HOST ? symbolize_function(n, call->object)
                                   : n.symbols             ? symbols_demangle(n.symbols, kernel)
                                                           : NULL,
                        .at = location_of_site(n, call->site, name, kernel),
                        .kind = call->kind % CALL_KINDS,
                        .work = call->work % WORK_KINDS,
                        .traits = call->traits,
                        .context = (int)call->context,
                        .stream = (int)call->stream,
                        .order = call->order,
                        .object = call->object,
                        .awaited_stream = (int)item->awaited_stream,
                        .awaited_order = item->awaited_order};
}

object_state symbolize_object(symbolizer n, uint32_t kind, uint64_t address, uint32_t site) {
    return (object_state){.kind = (int)(kind % WAIT_KINDS),
                          .address = address,
                          .name = n.symbols ? symbols_variable(n.symbols, address) : NULL,
                          .at = location_of_site(n, site, NULL, NULL)};
}

/* A running thread may be stopped where it cannot be unwound, so this retries. */
location symbolize_thread(symbolizer n, const task *thread) {
    uint64_t frames[TRACE_FRAMES];
    task_registers registers;
    location found = {0};

    for (int i = 0; n.symbols && i < UNWIND_TRIES && !found.file && !found.binary; i++)
        if (task_read_registers(n.trace->pid, thread, &registers))
            found =
                location_of(n, frames, symbols_unwind(n.symbols, &registers, frames), NULL, NULL);
    return found;
}
