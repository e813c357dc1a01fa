/* What the names that cameras give their files say. Nothing here looks for a file. */
#ifndef FWR_CAMERA_FILE_NAME_H
#define FWR_CAMERA_FILE_NAME_H

#include <stdbool.h>

/* `extension` has its dot, and is in lower case; the path's may be in either. */
bool fwr_has_extension(const char *path, const char *extension);

/* Such as GPFR0001.MP4 or GB010001.JPG. */
bool fwr_is_fusion_file(const char *path);

/* Whether it is an Insta360's `_10_` file, or a Fusion's back one. */
bool fwr_is_second_lens_file(const char *path);

#endif
