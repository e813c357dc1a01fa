/* The record that describes a part of a job.
 *
 * A part is an ordinary video file. A comment in its header marks it as a part. The record is
 * appended last, where players do not look, and marks it as finished. It holds the job's own
 * timestamps, so nothing depends on how the container rounds or shifts them. */
#ifndef FWR_MEDIA_PARTS_RECORD_H
#define FWR_MEDIA_PARTS_RECORD_H

#include "base/os/outfile.h"
#include "media/ffmpeg/source_info.h"
#include "media/output/mux_streams.h"
#include "media/parts/digest.h"

#define FWR_PART_COMMENT "frameweir part %d of %d."

typedef struct fwr_part_packet {
    int64_t pts, duration, size;
} fwr_part_packet;

/* Starts zeroed. */
typedef struct fwr_part_record {
    int number, count;
    bool ends_job;
    bool damaged;                     /* an input was cut short or damaged */
    char own_stills[FWR_DIGEST_SIZE]; /* "" in a part of release 0.1.0 */

    /* What the parts of a job have in common. */
    char inputs[FWR_DIGEST_SIZE], options[FWR_DIGEST_SIZE];
    char still_sizes[FWR_DIGEST_SIZE]; /* "" in a part of release 0.1.0 */
    fwr_bytes rig;                     /* doubles */
    char format[32];
    char encoder[64], extradata[FWR_DIGEST_SIZE];

    fwr_video video;             /* its size, rates, projection and stereo layout only */
    fwr_source_info source_info; /* its capture, GPS track, display matrix and tags only */
    int delay;                   /* the reorder delay, in frames */
    AVRational time_bases[FWR_TRACKS];
    fwr_bytes packets[FWR_TRACKS];     /* of fwr_part_packet, in the file's order */
    fwr_track_info tracks[FWR_TRACKS]; /* the first is unused */
    int first_subtitle; /* a track number; 0 in parts that are older than subtitles */
} fwr_part_record;

static inline int64_t fwr_part_packet_count(const fwr_part_record *record, int track) {
    return (int64_t)(record->packets[track].size / sizeof(fwr_part_packet));
}

static inline const fwr_part_packet *fwr_part_packets(const fwr_part_record *record, int track) {
    return (const fwr_part_packet *)(const void *)record->packets[track].data;
}

/* Appends it to a complete MP4 or Matroska file, once all else is on the disk. */
fwr_status fwr_part_record_write(const fwr_part_record *record, fwr_outfile *file, bool mp4);

typedef enum fwr_part_state {
    FWR_PART_NONE,       /* some other file */
    FWR_PART_UNFINISHED, /* only its number and count are known; zeros if it is empty */
    FWR_PART_FINISHED,
} fwr_part_state;

/* Fills a zeroed record, which the caller frees even on failure. */
fwr_status fwr_part_record_read(const char *path, fwr_part_record *record, fwr_part_state *state);

/* NULL if they belong to one job; else how `record` differs, as in "other inputs". */
const char *fwr_part_record_differs(const fwr_part_record *record, const fwr_part_record *job);

void fwr_part_record_free(fwr_part_record *record);

#endif
