/* Runs one of Hugin's tools, unless its answer to the same input is kept already. */
#include "stitch/oracle.h"

#include "base/arith.h"
#include "base/os/file.h"

#include <libavutil/mem.h>
#include <libavutil/murmur3.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FILE_LIMIT = 1 << 30
};

static const char *kept_path(const oracle_question *question) {
    struct AVMurMur3 *hash = av_murmur3_alloc();
    unsigned long long key[2];

    assert_non_null(hash);
    av_murmur3_init_seeded(hash, question->size);
    av_murmur3_update(hash, (const uint8_t *)question->command, strlen(question->command));
    for (int i = 0; i < FWR_COUNT(question->inputs) && question->inputs[i]; i++) {
        char *data;
        size_t size;

        assert_ok(fwr_file_read(question->inputs[i], FILE_LIMIT, &data, &size));
        av_murmur3_update(hash, (const uint8_t *)data, size);
        free(data);
    }
    av_murmur3_final(hash, (uint8_t *)key);
    av_free(hash);
    return test_built(test_text("oracle/%s-%016llx%016llx", question->program, key[0], key[1]));
}

void oracle_ask(const oracle_question *question, void *bytes) {
    const char *kept = kept_path(question);
    char *data;
    size_t size;

    if (access(kept, R_OK) == 0) {
        assert_ok(fwr_file_read(kept, FILE_LIMIT, &data, &size));
        assert_int_equal(size, question->size);
        memcpy(bytes, data, size);
        free(data);
        return;
    }

    test_need_program(question->program);
    test_must_run("cd '%s' && %s", test_scratch(""), question->command);
    assert_ok(fwr_file_read(test_scratch("answer"), FILE_LIMIT, &data, &size));
    question->digest(data, size, bytes, question->size);
    free(data);

    /* Another test program may be reading or writing the same answer. */
    const char *draft = test_text("%s.%d", kept, (int)getpid());
    test_must_run("mkdir -p '%s' && cp '%s' '%s'", test_built("oracle"),
                  test_write("digest", bytes, question->size), draft);
    assert_int_equal(rename(draft, kept), 0);
}
