/* Tells from its structure whether a finished file has lost its end. */
#ifndef FWR_MEDIA_OUTPUT_TRUNCATION_H
#define FWR_MEDIA_OUTPUT_TRUNCATION_H

typedef enum fwr_truncation {
    FWR_TRUNCATION_UNKNOWN, /* it is no MP4, Matroska, JPEG or PNG, or cannot be read */
    FWR_TRUNCATED,
    FWR_NOT_TRUNCATED,
} fwr_truncation;

fwr_truncation fwr_file_truncation(const char *path);

#endif
