/* What this machine offers. */
#ifndef FWR_BASE_OS_SYSINFO_H
#define FWR_BASE_OS_SYSINFO_H

#include <frameweir/status.h>

/* The cores that this process may run on. */
int fwr_host_cores(void);

/* Bytes; 64 KB on some ARM machines. */
size_t fwr_host_page_size(void);

/* Bytes of physical memory, or the container's share of it. */
size_t fwr_host_memory(void);

/* AVX2 with FMA. FRAMEWEIR_SIMD=none in the environment denies it, which selects the C kernels. */
bool fwr_host_has_avx2(void);

#endif
