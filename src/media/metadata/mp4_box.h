/* Finds boxes in an MP4 or MOV file, for what FFmpeg's demuxer does not pass on. */
#ifndef FWR_MEDIA_METADATA_MP4_BOX_H
#define FWR_MEDIA_METADATA_MP4_BOX_H

#include "base/os/file.h"

/* The bytes before the child boxes of a video sample entry. */
#define FWR_VIDEO_ENTRY_FIELDS 78

/* The same for an audio sample entry of that version. */
static inline size_t fwr_audio_entry_fields(int version) {
    return version == 2 ? 64 : version == 1 ? 44 : 28;
}

/* The offsets in the file of a box's body. */
typedef struct fwr_mp4_box {
    int64_t at, end;
} fwr_mp4_box;

/* A track's box, and its first sample entry. Each function returns false if the file lacks the
 * thing. */
bool fwr_mp4_find_track(const fwr_infile *file, int track, fwr_mp4_box *box);
bool fwr_mp4_find_sample_entry(const fwr_infile *file, int track, fwr_mp4_box *entry);

/* Narrows `box` to its first child of that type. Children start `fields` bytes into the body. */
bool fwr_mp4_enter(const fwr_infile *file, fwr_mp4_box *box, size_t fields, const char *type);

bool fwr_mp4_read(const fwr_infile *file, int64_t at, uint8_t *bytes, int size);

/* Reads the start of the body of the child that fwr_mp4_enter() would find. */
bool fwr_mp4_read_child(const fwr_infile *file, fwr_mp4_box box, size_t fields, const char *type,
                        uint8_t *bytes, int size);

#endif
