/* Tables of the names that cameras and desktops leave on a card. */
#include "api/batch/file_role.h"

#include "base/os/path.h"
#include "camera/file_name.h"
#include "media/input/image_sequence.h"

#include <string.h>
#include <strings.h>

static const char *const videos[] = {
    ".mp4", ".mov",  ".m4v", ".insv", ".360", ".osv", ".mkv", ".webm", ".avi", ".mts", ".m2ts",
    ".ts",  ".mpeg", ".mpg", ".mxf",  ".flv", ".wmv", ".3gp", ".ogv",  ".nut", ".y4m", NULL};

static const char *const raw_photographs[] = {".dng", ".gpr", ".arw", ".cr2", ".cr3",
                                              ".nef", ".orf", ".raf", ".rw2", NULL};

static const char *const sidecars[] = {".thm",  ".scr", ".wav", ".aac",  ".srt", ".xmp", ".xml",
                                       ".json", ".txt", ".log", ".gcsv", ".csv", ".gpx", ".pto",
                                       ".aae",  ".db",  ".ini", ".url",  ".bin", ".sav", NULL};

static const char *const system_folders[] = {"$recycle.bin",
                                             "system volume information",
                                             "lost+found",
                                             "lost.dir",
                                             "@eadir",
                                             "thmbnl",
                                             NULL};

static bool has_any_extension(const char *path, const char *const *extensions) {
    while (*extensions && !fwr_has_extension(path, *extensions))
        extensions++;
    return *extensions != NULL;
}

fwr_file_role fwr_file_role_of(const char *path) {
    const char *name = fwr_path_basename(path);

    if (name[0] == '.' || strstr(name, ".partial.") || strstr(name, ".partial-") ||
        has_any_extension(name, sidecars))
        return FWR_ROLE_SIDECAR;
    if (fwr_is_proxy_file(name))
        return FWR_ROLE_PROXY;
    if (has_any_extension(name, videos))
        return FWR_ROLE_VIDEO;
    if (has_any_extension(name, raw_photographs))
        return FWR_ROLE_RAW;
    return fwr_has_image_extension(name) ? FWR_ROLE_PHOTOGRAPH : FWR_ROLE_UNKNOWN;
}

bool fwr_is_system_folder(const char *name) {
    const char *const *known = system_folders;

    while (*known && strcasecmp(name, *known) != 0)
        known++;
    return *known != NULL;
}
