/* The tags, chapters and track metadata of a part's record, as JSON. */
#ifndef FWR_MEDIA_PARTS_RECORD_TAGS_H
#define FWR_MEDIA_PARTS_RECORD_TAGS_H

#include "media/ffmpeg/source_info.h"

#include <jansson.h>

/* NULL if memory ran out. */
json_t *fwr_tags_to_json(const fwr_tags *tags);
json_t *fwr_track_info_to_json(const fwr_track_info *info);

/* These fill zeroed structs, and take what is missing as empty. False if memory ran out. */
bool fwr_tags_from_json(fwr_tags *tags, json_t *json);
bool fwr_track_info_from_json(fwr_track_info *info, json_t *json);

#endif
