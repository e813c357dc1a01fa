/* Tells a forked child from the process that created an object. */
#ifndef FWR_BASE_OS_FORK_H
#define FWR_BASE_OS_FORK_H

/* A number that is never zero, and that differs in a child forked after the first call. It makes no
 * system call, so it may be asked for every frame. */
unsigned fwr_fork_generation(void);

#endif
