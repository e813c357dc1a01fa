/* Lists the loaded libraries in the trace buffer, and keeps the loader's lock free across a
 * fork. */
#include "loader.h"

#include "probe.h"
#include "real.h"

#include <link.h>
#include <string.h>
#include <unistd.h>

/* Bounds a fork's wait, since it may come from a signal handler of the thread that holds the
 * lock. */
enum {
    SLEEP_US = 100,
    MAX_SLEEPS = 5000,
};

static atomic_int inside, forks;

bool loader_enter(void) {
    inside++;
    if (!forks)
        return true;
    inside--;
    return false;
}

void loader_leave(void) {
    inside--;
}

void loader_before_fork(void) {
    forks++;
    for (int i = 0; inside > 0 && i < MAX_SLEEPS; i++)
        REAL(usleep)(SLEEP_US);
}

void loader_after_fork(void) {
    forks--;
}

void loader_reset_after_fork(void) {
    inside = forks = 0;
}

static void add_module(const struct dl_phdr_info *info) {
    const uint32_t count = probe_trace->module_count;
    uint64_t start = UINT64_MAX, end = 0;

    for (int i = 0; i < info->dlpi_phnum; i++) {
        const uint64_t at = info->dlpi_addr + info->dlpi_phdr[i].p_vaddr;

        if (info->dlpi_phdr[i].p_type != PT_LOAD)
            continue;
        start = at < start ? at : start;
        end = at + info->dlpi_phdr[i].p_memsz;
    }
    for (uint32_t i = 0; i < count; i++)
        if (probe_trace->modules[i].start == start && probe_trace->modules[i].end == end)
            return;
    if (count == TRACE_MODULES)
        return;

    trace_module *module = &probe_trace->modules[count];
    *module = (trace_module){.bias = info->dlpi_addr, .start = start, .end = end};
    if (info->dlpi_name[0] == '/' || !info->dlpi_name[0]) {
        strncpy(module->path, info->dlpi_name, TRACE_PATH_SIZE - 1);
    } else if (getcwd(module->path, TRACE_PATH_SIZE - 1)) {
        strcat(module->path, "/"); /* NOLINT(*.strcpy): getcwd() has left space */
        strncat(module->path, info->dlpi_name, TRACE_PATH_SIZE - 1 - strlen(module->path));
    }
    if (module->path[0] || readlink("/proc/self/exe", module->path, TRACE_PATH_SIZE - 1) > 0)
        probe_trace->module_count++;
}

/* The loader's lock is held here, and serves as this table's too. */
static int visit_module(struct dl_phdr_info *info, size_t size, void *visited) {
    static unsigned long long loads;

    (void)size;
    if (!*(bool *)visited && info->dlpi_adds == loads)
        return 1;
    *(bool *)visited = true;
    loads = info->dlpi_adds;
    add_module(info);
    return 0;
}

void loader_record_modules(void) {
    if (!loader_enter())
        return;
    dl_iterate_phdr(visit_module, &(bool){false});
    loader_leave();
}
