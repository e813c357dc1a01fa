/* Builds the cache key from all the user's input that can change what a source compiles to.
 *
 * NVRTC does not report which files it read. So every name that looks included is looked up in
 * every include folder, whatever #if surrounds it: an extra file only costs a compilation. */
#include "stages/kernel/cache_key.h"

#include "base/os/file.h"
#include "base/os/path.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_FILES = 2000,
    MAX_DEPTH = 200
};

typedef struct search {
    fwr_bytes *key;
    const fwr_cuda_source *source;
    fwr_bytes seen; /* paths, each with its NUL */
    int files, depth;
} search;

static bool add_includes(search *s, const char *text, const char *includer);

/* NULL for an option that adds no folder. */
static const char *folder_of_option(const char *option) {
    static const char *const spellings[] = {"--include-path=", "-I=", "-I"};

    for (int i = 0; i < 3; i++) {
        const size_t length = strlen(spellings[i]);

        if (!strncmp(option, spellings[i], length) && option[length])
            return option + length + strspn(option + length, " ");
    }
    return NULL;
}

static bool seen_before(search *s, const char *path) {
    for (size_t at = 0; at < s->seen.size; at += strlen(s->seen.data + at) + 1) {
        if (!strcmp(s->seen.data + at, path))
            return true;
    }
    fwr_bytes_add(&s->seen, path, strlen(path) + 1);
    return false;
}

static bool add_file(search *s, const char *folder, const char *name, size_t name_length) {
    fwr_bytes path = {0};
    char *text = NULL;
    size_t size;

    fwr_bytes_print(&path, "%s/%.*s", *name == '/' ? "" : folder, (int)name_length, name);
    char *found = path.failed ? NULL : fwr_path_canonical(path.data);
    bool known = !path.failed;

    if (found && !seen_before(s, found)) {
        known = ++s->files <= MAX_FILES &&
                fwr_file_read(found, FWR_MAX_CODE_BYTES, &text, &size) == FWR_OK;
        if (known) {
            fwr_bytes_add_field(s->key, text, size);
            known = add_includes(s, text, found);
        }
    }
    fwr_bytes_add_text_field(s->key, found ? found : "");

    free(text);
    free(found);
    fwr_bytes_free(&path);
    return known;
}

static bool add_from_folder_of(search *s, const char *file, const char *name, size_t length) {
    char *folder = fwr_path_folder(file);
    const bool known = folder && add_file(s, folder, name, length);

    free(folder);
    return known;
}

static bool add_from_search_path(search *s, const char *includer, const char *name, size_t length) {
    bool known = add_from_folder_of(s, includer, name, length) &&
                 add_from_folder_of(s, s->source->path, name, length);

    for (const char *const *option = s->source->options; known && *option; option++) {
        if (folder_of_option(*option))
            known = add_file(s, folder_of_option(*option), name, length);
    }
    return known;
}

/* Whether the word "include" at `word` is that of #include or __has_include. */
static bool is_include_directive(const char *text, const char *word) {
    if (word - text >= 6 && !strncmp(word - 6, "__has_", 6))
        return true;
    while (word > text && strchr(" \t\\\r\n", word[-1]))
        word--;
    return word > text && word[-1] == '#';
}

static bool add_includes(search *s, const char *text, const char *includer) {
    bool known = ++s->depth <= MAX_DEPTH;

    for (const char *word = text; known && (word = strstr(word, "include")); word++) {
        const char *at = word + strlen("include");

        at += strncmp(at, "_next", 5) ? 0 : 5;
        at += strspn(at, " \t(");
        if (*at == '"' || *at == '<')
            known = add_from_search_path(s, includer, at + 1, strcspn(at + 1, "\">\n"));
        else
            known = !is_include_directive(text, word);
    }
    s->depth--;
    return known;
}

bool fwr_cache_key_add_source(fwr_bytes *key, const fwr_cuda_source *source) {
    search s = {.key = key, .source = source};
    bool known = true;

    fwr_bytes_add_text_field(key, source->path);
    fwr_bytes_add_text_field(key, source->text);
    fwr_bytes_add_field(key, &source->input_capacity, sizeof source->input_capacity);
    for (const char *const *option = source->options; *option; option++) {
        fwr_bytes_add_text_field(key, *option);
        if (!folder_of_option(*option) &&
            (strstr(*option, "-include") || !strcmp(*option, "-I") || strstr(*option, "pch")))
            known = false;
    }

    known = known && add_includes(&s, source->text, source->path) && !s.seen.failed && !key->failed;
    fwr_bytes_free(&s.seen);
    return known;
}
