/* Hands a target to libFuzzer, whose own mutations alternate with those of mutate.c. */
#include "target.h"

#include "support/test.h"

#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    uint64_t random = seed;
    const char *sample = fuzz_pick(fuzz_samples, &random);
    const size_t length = strlen(sample);

    if (test_random(&random) % 64 == 0 && length < capacity) {
        memcpy(data, sample, length + 1);
        return length;
    }
    return test_random(&random) % 2 ? fuzz_mutate(data, size, capacity, &random)
                                    : LLVMFuzzerMutate(data, size, capacity);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_run(data, size);
    return 0;
}
