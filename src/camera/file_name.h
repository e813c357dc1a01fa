/* What the names that cameras give their files say. Nothing here looks for a file. */
#ifndef FWR_CAMERA_FILE_NAME_H
#define FWR_CAMERA_FILE_NAME_H

#include <stdbool.h>

/* `extension` has its dot, and is in lower case; the path's may be in either. */
bool fwr_has_extension(const char *path, const char *extension);

/* Such as GPFR0001.MP4 or GB010001.JPG. */
bool fwr_is_fusion_file(const char *path);

/* Whether it is named as the file of either lens would be: a Fusion's, or an Insta360's `_00_` or
 * `_10_`. The first of those may also hold both. */
bool fwr_is_lens_file(const char *path);
bool fwr_is_second_lens_file(const char *path);

/* Whether it is named as the small copy that a camera records for previews. */
bool fwr_is_proxy_file(const char *path);

/* False if the names are those of lenses' files, but not of one recording. */
bool fwr_may_be_pair(const char *first, const char *second);

/* These edit a path in place, or return false if it is not of their kind: into the name of the
 * other lens's file, into the other of a Fusion's folders 100GFRNT and 100GBACK, and into the name
 * of the file that would continue an Insta360's or a GoPro's video. */
bool fwr_rename_to_other_lens(char *path);
bool fwr_rename_to_other_folder(char *path);
bool fwr_rename_to_next_file(char *path);

#endif
