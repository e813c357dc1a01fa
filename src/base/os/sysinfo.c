/* Asks the operating system and the processor what they offer. */
#include "base/os/sysinfo.h"

#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int fwr_host_cores(void) {
    cpu_set_t allowed;

    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return (int)sysconf(_SC_NPROCESSORS_ONLN);
    return CPU_COUNT(&allowed);
}

size_t fwr_host_page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* A container that exceeds its limit is killed, with no allocation failing first. */
static size_t container_memory(void) {
    FILE *file = fopen("/sys/fs/cgroup/memory.max", "re");
    char line[32];
    const size_t limit = file && fgets(line, sizeof line, file) ? strtoull(line, NULL, 10) : 0;

    if (file)
        fclose(file);
    return limit ? limit : SIZE_MAX;
}

size_t fwr_host_memory(void) {
    const size_t machine = (size_t)sysconf(_SC_PHYS_PAGES) * fwr_host_page_size();
    const size_t limit = container_memory();

    return limit < machine ? limit : machine;
}

bool fwr_host_available_memory(size_t *bytes) {
    static const char key[] = "MemAvailable:";
    FILE *file = fopen("/proc/meminfo", "re");
    char line[128];
    bool found = false;

    if (!file)
        return false;
    while (!found && fgets(line, sizeof line, file))
        found = strncmp(line, key, sizeof key - 1) == 0;
    fclose(file);
    if (!found)
        return false;

    const size_t available = strtoull(line + sizeof key - 1, NULL, 10) * 1024;
    const size_t limit = fwr_host_memory();
    *bytes = available < limit ? available : limit;
    return true;
}

void fwr_host_prefer_huge_pages(void *block, size_t size) {
    const size_t page = fwr_host_page_size(), skip = -(uintptr_t)block % page;

    if (size >= (size_t)4 << 20)
        madvise((char *)block + skip, (size - skip) / page * page, MADV_HUGEPAGE);
}

bool fwr_host_has_avx2(void) {
#ifdef __x86_64__
    const char *simd = getenv("FRAMEWEIR_SIMD");

    if (simd && strcmp(simd, "none") == 0)
        return false;
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
    return false;
#endif
}

const char *fwr_secure_env(const char *name) {
    return secure_getenv(name);
}
