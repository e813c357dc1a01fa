/* Macros for code that a CUDA thread block runs cooperatively, and the host on a single thread. */
#ifndef FWR_BASE_BLOCK_H
#define FWR_BASE_BLOCK_H

#ifdef __CUDA_ARCH__
#define FWR_THREAD_INDEX ((int)threadIdx.x)
#define FWR_BLOCK_SIZE ((int)blockDim.x)
#define FWR_BLOCK_SYNC() __syncthreads()
#define FWR_BLOCK_OR(bits, more) atomicOr(bits, more)
#define FWR_ATOMIC_ADD(sum, more) atomicAdd(sum, more)
#else
#define FWR_THREAD_INDEX 0
#define FWR_BLOCK_SIZE 1
#define FWR_BLOCK_SYNC() ((void)0)
#define FWR_BLOCK_OR(bits, more) (*(bits) |= (more))
#define FWR_ATOMIC_ADD(sum, more) __atomic_fetch_add(sum, more, __ATOMIC_RELAXED)
#endif

/* The block's threads share out the values of `i`. Nothing synchronises them. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): `i` is declared. */
#define FWR_EACH_THREAD(i, count) for (int i = FWR_THREAD_INDEX; i < (count); i += FWR_BLOCK_SIZE)

#endif
