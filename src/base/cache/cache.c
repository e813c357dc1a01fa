/* Keeps each entry in a file: a checksum, the key as a field, and the value. */
#include "base/cache/cache.h"

#include "base/os/file.h"
#include "base/os/sysinfo.h"

#include <stdlib.h>
#include <string.h>

/* Keys hash to this many file names, which bounds a subfolder without any eviction. */
#define BUCKETS 4096
#define MAX_ENTRY_SIZE ((size_t)1 << 30)

/* FNV-1a. */
static uint64_t checksum(const char *data, size_t size) {
    uint64_t sum = 0xcbf29ce484222325U;

    for (size_t i = 0; i < size; i++)
        sum = (sum ^ (unsigned char)data[i]) * 0x100000001b3U;
    return sum;
}

/* False if there is no cache. */
static bool entry_path(const char *subfolder, const fwr_bytes *key, fwr_bytes *path) {
    const char *own = fwr_secure_env("FRAMEWEIR_CACHE"), *shared = fwr_secure_env("XDG_CACHE_HOME");
    const char *home = fwr_secure_env("HOME");
    const uint64_t sum = checksum(key->data, key->size);

    if (own && *own)
        fwr_bytes_print(path, "%s", own);
    else if (!own && shared && *shared == '/')
        fwr_bytes_print(path, "%s/frameweir", shared);
    else if (!own && home && *home)
        fwr_bytes_print(path, "%s/.cache/frameweir", home);
    else
        return false;

    fwr_bytes_print(path, "/%s/%03x", subfolder, (unsigned)((sum ^ sum >> 32) % BUCKETS));
    return !path->failed;
}

static bool parse_entry(const char *entry, size_t size, const fwr_bytes *key, fwr_bytes *value) {
    const size_t key_at = sizeof(uint64_t) + sizeof(size_t), value_at = key_at + key->size;
    uint64_t sum;
    size_t key_size;

    if (size < value_at)
        return false;
    memcpy(&sum, entry, sizeof sum);
    memcpy(&key_size, entry + sizeof sum, sizeof key_size);
    if (key_size != key->size || memcmp(entry + key_at, key->data, key_size) != 0 ||
        sum != checksum(entry + value_at, size - value_at))
        return false;

    fwr_bytes_add(value, entry + value_at, size - value_at);
    return !value->failed;
}

bool fwr_cache_get(const char *subfolder, const fwr_bytes *key, fwr_bytes *value) {
    fwr_bytes path = {0};
    char *entry = NULL;
    size_t size;
    const bool found = entry_path(subfolder, key, &path) &&
                       fwr_file_read(path.data, MAX_ENTRY_SIZE, &entry, &size) == FWR_OK &&
                       parse_entry(entry, size, key, value);

    free(entry);
    fwr_bytes_free(&path);
    return found;
}

/* Entries are code that will be run, so they are private to the user. */
fwr_status fwr_cache_put(const char *subfolder, const fwr_bytes *key, const fwr_bytes *value) {
    const uint64_t sum = checksum(value->data, value->size);
    fwr_bytes path = {0}, entry = {0};
    fwr_status status = FWR_OK;

    if (entry_path(subfolder, key, &path)) {
        fwr_bytes_add(&entry, &sum, sizeof sum);
        fwr_bytes_add_field(&entry, key->data, key->size);
        fwr_bytes_add(&entry, value->data, value->size);
        status = entry.failed ? fwr_out_of_memory() : fwr_file_replace_private(path.data, &entry);
    }
    fwr_bytes_free(&entry);
    fwr_bytes_free(&path);
    return status;
}
