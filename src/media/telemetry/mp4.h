/* The telemetry in the boxes and tracks of an MP4. */
#ifndef FWR_MEDIA_TELEMETRY_MP4_H
#define FWR_MEDIA_TELEMETRY_MP4_H

#include "camera/model.h"
#include "media/telemetry/file_view.h"

/* Each does nothing for a file of another format. */
fwr_video_tracks fwr_mp4_video_tracks(fwr_file_view *file);
void fwr_mp4_read_telemetry(fwr_file_view *file, fwr_telemetry *t);

#endif
