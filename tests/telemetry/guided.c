/* Hands the parsers of telemetry to libFuzzer. An input's first byte chooses the parser. */
#include "properties.h"

#include "support/test.h"

#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Now and then it starts again from a good input, so no corpus is kept. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    uint64_t random = seed;

    if (test_random(&random) % 256)
        return LLVMFuzzerMutate(data, size, capacity);

    const parser_id parser = (parser_id)(test_random(&random) % PARSERS);
    fwr_bytes good = good_input(parser, &random);
    if (good.size < capacity) {
        data[0] = (uint8_t)parser;
        memcpy(data + 1, good.data, good.size);
        size = good.size + 1;
    }
    fwr_bytes_free(&good);
    return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size)
        check_parser((parser_id)(data[0] % PARSERS), data + 1, size - 1);
    return 0;
}
