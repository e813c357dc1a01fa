/* Changes text a word or a number at a time, and runs a target on it. */
#include "target.h"

#include "base/arith.h"
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* At the edges of types, limits and formulas, or spelled as people and other programs do. */
static const char *const numbers[] = {"0",
                                      "1",
                                      "2",
                                      "3",
                                      "-1",
                                      "-0",
                                      "0.4",
                                      "1,5",
                                      "1e-12",
                                      "1e-300",
                                      "1e6",
                                      "-1e6",
                                      "1e999",
                                      "nan",
                                      "inf",
                                      "0x10",
                                      "64",
                                      "65",
                                      "90",
                                      "180",
                                      "360",
                                      "719.999",
                                      "32768",
                                      "32769",
                                      "1000000",
                                      "-1000000",
                                      "2147483647",
                                      "2147483648",
                                      "-2147483648",
                                      "99999999999999999999",
                                      "179.9999999999999",
                                      NULL};

static const uint8_t *current;
static size_t current_size;

void fuzz_fail(const char *format, ...) {
    va_list args;

    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputs("\nThe input was:\n", stderr);
    fwrite(current, 1, current_size, stderr);
    fputc('\n', stderr);
    abort();
}

bool fuzz_run(const uint8_t *data, size_t size) {
    char *text = calloc(size + 1, 1);

    current = data;
    current_size = size;
    if (!text)
        fuzz_fail("out of memory");

    const bool accepted = fuzz_try(memcpy(text, data, size), size);
    free(text);
    return accepted;
}

const char *fuzz_pick(const char *const *list, uint64_t *random) {
    uint32_t count = 1;

    while (list[count])
        count++;
    return list[test_random(random) % count];
}

/* Moves `at` forward to a byte that is in `set`, or that is not. */
static size_t seek(const uint8_t *data, size_t size, size_t at, const char *set, bool in_set) {
    while (at < size && (strchr(set, data[at]) != NULL) != in_set)
        at++;
    return at;
}

size_t fuzz_mutate(uint8_t *data, size_t size, size_t capacity, uint64_t *random) {
    size_t from = test_random(random) % (size + 1), to;
    const uint32_t kind = test_random(random) % 8;
    const char *word = kind < 4 ? fuzz_pick(numbers, random) : fuzz_word(random);

    if (kind < 4) {
        from = seek(data, size, from, "-0123456789", true);
        to = seek(data, size, from, "-.0123456789", false);
    } else if (kind < 7) {
        from = to = seek(data, size, from, " \n", true);
    } else {
        to = from + test_random(random) % 8;
        to = FWR_MIN(to, size);
    }

    const size_t length = strlen(word), changed = size - (to - from) + length;
    if (changed > capacity)
        return size;
    memmove(data + from + length, data + to, size - to);
    for (size_t i = 0; i < length; i++)
        data[from + i] = (uint8_t)word[i];
    return changed;
}
