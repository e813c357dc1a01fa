/* Keeps each generated clip in a file that is named by the hash of its command. */
#include "support/clip_cache.h"

#include "support/test.h"

#include <libavutil/hash.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int occurrences(const char *text, const char *part) {
    int count = 0;

    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

/* Whether the command alone determines the output, and the output is one file. */
static bool is_cacheable(const char *name, const char *arguments) {
    const char *words = test_text(" %s", arguments);

    return occurrences(words, " -i ") == occurrences(words, " -f lavfi -i ") &&
           !strstr(arguments, test_scratch("")) && !strstr(arguments, "movie=") &&
           !strchr(name, '%') && !strstr(name, ".m3u8") && !strstr(name, ".mpd");
}

/* The version text has the build configuration and the versions of the libraries too. */
static const char *key_of(const char *name, const char *arguments) {
    static const char *version;
    const char *extension = strrchr(name, '.');
    struct AVHashContext *hash;
    uint8_t hex[2 * AV_HASH_MAX_SIZE + 1];

    if (!version)
        version = test_must_run("ffmpeg -version");

    const char *text = test_text("%s\n%s\n%s", version, arguments, extension ? extension : "");
    assert_int_equal(av_hash_alloc(&hash, "sha256"), 0);
    av_hash_init(hash);
    av_hash_update(hash, (const uint8_t *)text, strlen(text));
    av_hash_final_hex(hash, hex, sizeof hex);
    av_hash_freep(&hash);
    return test_text("%s", (const char *)hex);
}

static void generate(const char *path, const char *arguments) {
    test_must_run("ffmpeg -v error -nostdin -y %s '%s'", arguments, path);
}

const char *test_ffmpeg_output(const char *name, const char *arguments) {
    const char *path = test_scratch(name), *directory = getenv("FWR_TEST_CLIPS");

    if (!is_cacheable(name, arguments)) {
        generate(path, arguments);
        return path;
    }
    if (!directory)
        directory = test_built("tests/clips");

    const char *entry = test_text("%s/%s", directory, key_of(name, arguments));
    if (access(entry, R_OK) == 0) {
        test_must_run("cat '%s' >'%s'", entry, path);
        return path;
    }

    /* The rename is atomic, so no test reads half an entry. A read-only cache is no error. */
    generate(path, arguments);
    test_run("entry='%s'; mkdir -p '%s' && cp '%s' \"$entry.$$\" && mv \"$entry.$$\" \"$entry\"",
             entry, directory, path);
    return path;
}
