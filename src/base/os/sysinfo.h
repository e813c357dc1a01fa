/* The machine's cores, memory and instruction sets, and the process's environment. */
#ifndef FWR_BASE_OS_SYSINFO_H
#define FWR_BASE_OS_SYSINFO_H

#include <frameweir/status.h>

/* The cores that this process may run on. */
int fwr_host_cores(void);

/* Bytes; 64 KB on some ARM machines. */
size_t fwr_host_page_size(void);

/* Bytes of physical memory, or the container's limit if that is lower. */
size_t fwr_host_memory(void);

/* Bytes that can be allocated without swapping, which includes the page cache that would be given
 * up; at most fwr_host_memory(). False if the system does not say. */
bool fwr_host_available_memory(size_t *bytes);

/* Asks for huge pages behind a block that is yet to be touched. A page fault for every 4 KB takes
 * longer than filling the frame does, above all in a virtual machine. */
void fwr_host_prefer_huge_pages(void *block, size_t size);

/* AVX2 with FMA. FRAMEWEIR_SIMD=none in the environment disables it, which selects the C kernels.
 */
bool fwr_host_has_avx2(void);

/* The value of an environment variable. NULL if it is unset, or if the process has privileges that
 * its user lacks, as a setuid program does. */
const char *fwr_secure_env(const char *name);

#endif
