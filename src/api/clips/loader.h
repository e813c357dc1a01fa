/* What tests may ask of a clip loader. */
#ifndef FWR_API_CLIPS_LOADER_H
#define FWR_API_CLIPS_LOADER_H

#include <frameweir/clips.h>

/* The packets that were decoded for the clips that are complete. Any thread. */
int64_t fwr_clip_loader_packets(const fwr_clip_loader *loader);

#endif
