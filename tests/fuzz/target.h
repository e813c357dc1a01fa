/* A fuzz target: a parser with the properties that must hold for every input.
 *
 * Each is built twice: with seeded.c as a test, and with guided.c for libFuzzer. Both make their
 * inputs with the mutations of mutate.c, so no corpus or dictionary is kept. */
#ifndef TESTS_FUZZ_TARGET_H
#define TESTS_FUZZ_TARGET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each target defines these three. */

/* Good inputs to start from, ending with NULL. */
extern const char *const fuzz_samples[];

/* A token of the parser's grammar, as a fuzzer's dictionary would hold. */
const char *fuzz_word(uint64_t *random);

/* Whether the input was accepted throughout. Ends the program if a property is broken. */
bool fuzz_try(const char *text, size_t size);

/* Says what was broken, shows the input, and aborts. */
_Noreturn void fuzz_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Calls fuzz_try() on a copy that ends with a NUL, and that fuzz_fail() can show. */
bool fuzz_run(const uint8_t *data, size_t size);

/* Makes one change to `size` bytes, within `capacity`, and returns their new size. */
size_t fuzz_mutate(uint8_t *data, size_t size, size_t capacity, uint64_t *random);

/* One of a list that ends with NULL. */
const char *fuzz_pick(const char *const *list, uint64_t *random);

#endif
