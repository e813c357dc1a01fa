/* A video's tags, timecode and chapters, from a demuxer to a muxer. */
#ifndef FWR_MEDIA_METADATA_TAGS_H
#define FWR_MEDIA_METADATA_TAGS_H

#include "media/ffmpeg/container.h"
#include "media/ffmpeg/source_info.h"

/* Copies the tags that still hold after re-encoding, and never a location. */
fwr_status fwr_tags_copy_descriptive(AVDictionary **to, const AVDictionary *from);

/* `tags` is zeroed, and must be freed even after a failure. */
fwr_status fwr_tags_read(fwr_tags *tags, const AVFormatContext *format, const AVStream *video);
fwr_status fwr_tags_copy(fwr_tags *tags, const fwr_tags *from);
void fwr_tags_free(fwr_tags *tags);

/* Keeps what lies between two times in microseconds, of which the first becomes zero. */
void fwr_tags_cut_chapters(fwr_tags *tags, int64_t from, int64_t until);
void fwr_tags_advance_timecode(fwr_tags *tags, AVRational frame_rate, int64_t frames);

/* Sets what the container holds, on a context whose first stream is the video. Chapters stop at
 * `end`, in microseconds. */
fwr_status fwr_tags_write(const fwr_tags *tags, const fwr_container *container, int64_t end,
                          AVFormatContext *format);

/* Whether FFmpeg writes the tag to MP4 and MOV alike. Others need QuickTime's metadata keys. */
bool fwr_tag_has_mp4_box(const char *key);

/* Appends to a comma-separated list what the container cannot hold. `finalized`: it is an MP4 that
 * will get the boxes of fwr_video_metadata_add_boxes(). */
void fwr_tags_list_lost(const fwr_tags *tags, const fwr_container *container, bool finalized,
                        char *list, size_t size);

#endif
