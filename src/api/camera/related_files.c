/* Looks for the files whose names src/camera derives. */
#include "api/camera/related_files.h"

#include "api/camera/string_list.h"
#include "base/error.h"
#include "base/os/path.h"
#include "camera/file_name.h"

#include <stdlib.h>
#include <string.h>

/* A Fusion has a card for each lens, whose folders may have been copied side by side. */
static char *in_other_folder(const char *path) {
    char *other = fwr_path_canonical(path);

    if (other && fwr_rename_to_other_lens(other) && fwr_rename_to_other_folder(other) &&
        fwr_is_regular_file(other))
        return other;
    free(other);
    return NULL;
}

fwr_status fwr_find_other_lens(const char *path, char **other) {
    char *beside = strdup(path);

    *other = NULL;
    if (!beside)
        return fwr_out_of_memory();

    const bool named = fwr_rename_to_other_lens(beside);
    if (named && fwr_is_regular_file(beside)) {
        *other = beside;
        return FWR_OK;
    }

    *other = in_other_folder(path);
    if (!*other && named)
        fwr_set_error("%s has one of two lenses, and %s is missing; copy it there, or name both",
                      path, beside);
    else if (!*other)
        fwr_set_error("the name of %s does not lead to its other lens; name the files of both",
                      path);
    free(beside);
    return *other ? FWR_OK : FWR_ERR_INPUT;
}

fwr_status fwr_find_later_files(const char *path, char ***later) {
    char *next = strdup(path);
    fwr_status status = next ? FWR_OK : fwr_out_of_memory();

    *later = NULL;
    while (status == FWR_OK && fwr_rename_to_next_file(next) && fwr_is_regular_file(next))
        status = fwr_string_list_append(later, next);
    free(next);
    return status;
}

fwr_status fwr_find_other_lenses(const char *const *paths, char ***others) {
    fwr_status status = FWR_OK;

    *others = NULL;
    for (; status == FWR_OK && paths && *paths; paths++) {
        char *other;

        status = fwr_find_other_lens(*paths, &other);
        if (status == FWR_OK)
            status = fwr_string_list_append(others, other);
        free(other);
    }
    return status;
}
