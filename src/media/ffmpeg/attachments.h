/* A video's attachments and cover art, from a demuxer to a muxer. */
#ifndef FWR_MEDIA_FFMPEG_ATTACHMENTS_H
#define FWR_MEDIA_FFMPEG_ATTACHMENTS_H

#include "media/ffmpeg/container.h"
#include "media/ffmpeg/source_info.h"

/* `attachments` is zeroed, and must be freed even after a failure. */
fwr_status fwr_attachments_read(fwr_attachments *attachments, const AVFormatContext *format);
void fwr_attachments_free(fwr_attachments *attachments);

/* Such as GPMF or KLV. Timecode and chapter tracks do not count, as they are kept in other form. */
int fwr_count_data_tracks(const AVFormatContext *format);

static inline bool fwr_attachment_is_cover(const fwr_attachment *attachment) {
    return attachment->codec->codec_type == AVMEDIA_TYPE_VIDEO;
}

/* An MP4 holds cover art only once it is finalized. */
bool fwr_container_holds_attachment(const fwr_container *container,
                                    const fwr_attachment *attachment);

/* Appends a stream for each one that the container holds. */
fwr_status fwr_attachments_add_streams(const fwr_attachments *attachments,
                                       const fwr_container *container, AVFormatContext *format);

/* After an MP4's header: sends the picture of each such stream. Returns FFmpeg's code. */
int fwr_attachments_write_covers(AVFormatContext *format);

#endif
