/* Keeps a job from destroying files, and from finding out late that it cannot write one. */
#include "files.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *last_part(const char *path) {
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

/* `folder` has PATH_MAX bytes. */
static const char *folder_of(const char *path, char *folder) {
    const int length = (int)(last_part(path) - path);

    snprintf(folder, PATH_MAX, "%.*s", length, path);
    return length ? folder : ".";
}

static bool same_inode(const char *a, const char *b) {
    struct stat first, second;

    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

fwr_os_error files_read_error(const char *path) {
    /* A name with a percent sign may be a pattern, which only the decoder can resolve. */
    if (fwr_path_is_standard(path) || strchr(path, '%'))
        return FWR_OS_OK;
    return fwr_path_access(path, FWR_MAY_READ);
}

exit_status files_check_distinct(const char *label, const char *path, const char *other_label,
                                 const char *other) {
    if (path && other && !fwr_path_is_null_device(path) && fwr_paths_are_same(path, other))
        return report_usage("%s and %s both write to %s; give each its own file", label,
                            other_label, fwr_path_is_standard(path) ? "standard output" : path);
    return EXIT_DONE;
}

static exit_status check_new(const char *label, const char *path) {
    char buffer[PATH_MAX];
    const char *folder = folder_of(path, buffer);

    if (errno != ENOENT)
        return report_failure("cannot write %s: %s; give %s another name", path, strerror(errno),
                              label);
    if (access(folder, W_OK | X_OK) == 0)
        return EXIT_DONE;
    if (errno == ENOENT)
        return report_failure("cannot write %s: the folder %s does not exist; make it first", path,
                              folder);
    return report_failure("cannot write %s: %s; give %s another folder", path, strerror(errno),
                          label);
}

/* Whether `input` is the file `target`, by name or as what standard input was opened on. */
static bool is_read_from(const struct stat *target, const char *input) {
    struct stat info;
    const int failed =
        fwr_path_is_standard(input) ? fstat(STDIN_FILENO, &info) : stat(input, &info);

    return !failed && info.st_dev == target->st_dev && info.st_ino == target->st_ino;
}

exit_status files_check_target(const char *label, const char *path, const word_list *inputs,
                               bool overwrite) {
    struct stat info;

    if (fwr_path_is_standard(path))
        return EXIT_DONE;
    if (stat(path, &info) != 0)
        return check_new(label, path);
    if (S_ISDIR(info.st_mode))
        return report_failure("%s is a folder; give %s the name of a file", path, label);

    /* Pipes and devices have no content to lose. */
    for (int i = 0; S_ISREG(info.st_mode) && i < inputs->count; i++)
        if (is_read_from(&info, inputs->items[i]))
            return report_usage("%s is an input, which is never overwritten; give %s another "
                                "name",
                                path, label);
    if (S_ISREG(info.st_mode) && !overwrite)
        return report_failure("%s exists; add --overwrite to replace it, or give %s another name",
                              path, label);
    if (access(path, W_OK) != 0)
        return report_failure("cannot write %s: %s; give %s another name", path, strerror(errno),
                              label);
    return EXIT_DONE;
}

static bool is_playlist(const char *path) {
    FILE *file = fwr_path_is_pipe(path) ? NULL : fopen(path, "re");
    char opening[sizeof "ffconcat"] = "";

    if (!file)
        return false;

    const bool read = fgets(opening, sizeof opening, file) != NULL;
    fclose(file);
    return read && (strcmp(opening, "ffconcat") == 0 ||
                    strncmp(opening, "#EXTM3U", strlen("#EXTM3U")) == 0);
}

exit_status files_check_not_implied(const char *label, const char *path, const char *own_extension,
                                    const word_list *inputs) {
    char own[PATH_MAX], theirs[PATH_MAX];
    const char *extension = strrchr(last_part(path), '.'), *folder = folder_of(path, own);

    if (!fwr_path_exists(path) || !extension || strcasecmp(extension, own_extension) == 0)
        return EXIT_DONE;

    for (int i = 0; i < inputs->count; i++) {
        const char *input = inputs->items[i];
        const bool pattern = strchr(input, '%') && !fwr_path_exists(input);

        if (same_inode(folder, pattern ? folder_of(input, theirs) : input))
            return report_usage("%s lies among the images of %s, which are never overwritten; "
                                "give %s a name that ends in %s",
                                path, input, label, own_extension);
        if (is_playlist(input))
            return report_usage("%s may be among the files of %s, which are never overwritten; "
                                "give %s a name that ends in %s",
                                path, input, label, own_extension);
    }
    return EXIT_DONE;
}
