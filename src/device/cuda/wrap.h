/* Macros for wrappers around every entry of the driver's table.
 *
 * Of a list of types in parentheses, FWR_CUDA_PARAMS makes named parameters, and FWR_CUDA_ARGS the
 * arguments that pass them on. */
#ifndef FWR_DEVICE_CUDA_WRAP_H
#define FWR_DEVICE_CUDA_WRAP_H

#include "device/cuda/driver.h"

#define FWR_CUDA_EVERY_CALL(X) \
    FWR_CUDA_CALLS(X) FWR_CUDA_OPTIONAL_CALLS(X) FWR_CUDA_INTEROP_CALLS(X)

#define FWR_CUDA_PARAMS(...) (FWR_CUDA_EACH(FWR_CUDA_PARAM, __VA_ARGS__))
#define FWR_CUDA_ARGS(...) (FWR_CUDA_EACH(FWR_CUDA_ARG, __VA_ARGS__))

#define FWR_CUDA_PARAM(type, name) type name
#define FWR_CUDA_ARG(type, name) name

#define FWR_CUDA_EACH(F, ...)                                                                   \
    FWR_CUDA_TWELFTH(__VA_ARGS__, FWR_CUDA_11, FWR_CUDA_10, FWR_CUDA_9, FWR_CUDA_8, FWR_CUDA_7, \
                     FWR_CUDA_6, FWR_CUDA_5, FWR_CUDA_4, FWR_CUDA_3, FWR_CUDA_2, FWR_CUDA_1, )  \
    (F, __VA_ARGS__)
#define FWR_CUDA_TWELFTH(a, b, c, d, e, f, g, h, i, j, k, twelfth, ...) twelfth
#define FWR_CUDA_1(F, type) F(type, a)
#define FWR_CUDA_2(F, type, ...) F(type, b), FWR_CUDA_1(F, __VA_ARGS__)
#define FWR_CUDA_3(F, type, ...) F(type, c), FWR_CUDA_2(F, __VA_ARGS__)
#define FWR_CUDA_4(F, type, ...) F(type, d), FWR_CUDA_3(F, __VA_ARGS__)
#define FWR_CUDA_5(F, type, ...) F(type, e), FWR_CUDA_4(F, __VA_ARGS__)
#define FWR_CUDA_6(F, type, ...) F(type, f), FWR_CUDA_5(F, __VA_ARGS__)
#define FWR_CUDA_7(F, type, ...) F(type, g), FWR_CUDA_6(F, __VA_ARGS__)
#define FWR_CUDA_8(F, type, ...) F(type, h), FWR_CUDA_7(F, __VA_ARGS__)
#define FWR_CUDA_9(F, type, ...) F(type, i), FWR_CUDA_8(F, __VA_ARGS__)
#define FWR_CUDA_10(F, type, ...) F(type, j), FWR_CUDA_9(F, __VA_ARGS__)
#define FWR_CUDA_11(F, type, ...) F(type, k), FWR_CUDA_10(F, __VA_ARGS__)

#endif
