/* Resolves the file names in a rig. They are often paths of the machine that the rig was made
 * on. */
#include "rig/pto/files.h"

#include "base/error.h"
#include "base/os/path.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The path of `name`, relative to the rig's folder. NULL if memory ran out. */
static char *resolve_relative(const fwr_rig *rig, const char *name) {
    const char *folder = rig->path ? rig->path : "";
    const char *slash = *name == '/' ? NULL : strrchr(folder, '/');
    const int length = slash ? (int)(slash + 1 - folder) : 0;
    const char *start = length ? folder : name;
    char *path;

    /* A decoder takes "-" for standard input, and "tcp:..." for a URL. */
    const bool ambiguous = start[strcspn(start, ":/")] == ':' || strcmp(start, "-") == 0;
    return asprintf(&path, "%s%.*s%s", ambiguous ? "./" : "", length, folder, name) < 0 ? NULL
                                                                                        : path;
}

/* Drops folders from the front of `name` until the rest exists, or only the last part is left. */
static char *search(const fwr_rig *rig, const char *name) {
    for (;;) {
        char *path = resolve_relative(rig, name);
        const char *slash = strchr(name, '/');

        if (!path || !slash || !slash[1] || fwr_path_exists(path))
            return path;
        free(path);
        name = slash + 1;
    }
}

/* The lens's file name with forward slashes, in FWR_RIG_MAX_PATH bytes. */
static const char *normalize_name(const fwr_lens *lens, char *name) {
    snprintf(name, FWR_RIG_MAX_PATH, "%s", lens->file);
    for (char *c = name; (c = strchr(c, '\\'));)
        *c = '/';
    while (strncmp(name, "./", 2) == 0 && name[2] && name[2] != '/')
        name += 2;
    return name;
}

/* Whether the search resolved two different names, such as a/0001.mp4 and b/0001.mp4, to one
 * file. */
static bool path_collides(const fwr_rig *rig, const fwr_lens *lens) {
    char own[FWR_RIG_MAX_PATH], theirs[FWR_RIG_MAX_PATH];

    for (const fwr_lens *other = rig->lenses; other < rig->lenses + rig->lens_count; other++)
        if (other->path && strcmp(other->path, lens->path) == 0 &&
            strcmp(normalize_name(other, theirs), normalize_name(lens, own)) != 0)
            return true;
    return false;
}

fwr_status fwr_pto_find_files(fwr_rig *rig) {
    char name[FWR_RIG_MAX_PATH];
    bool collides[FWR_RIG_MAX_LENSES];
    const int count = rig->lens_count;

    for (fwr_lens *lens = rig->lenses; lens < rig->lenses + count; lens++) {
        if (!lens->file)
            continue;
        lens->path = search(rig, normalize_name(lens, name));
        if (!lens->path)
            return fwr_out_of_memory();
    }

    for (int i = 0; i < count; i++)
        collides[i] = rig->lenses[i].path && path_collides(rig, &rig->lenses[i]);
    for (int i = 0; i < count; i++) {
        fwr_lens *lens = &rig->lenses[i];

        if (!collides[i])
            continue;
        free(lens->path);
        lens->path = resolve_relative(rig, normalize_name(lens, name));
        if (!lens->path)
            return fwr_out_of_memory();
    }
    return FWR_OK;
}
