/* Footage that follows other footage: its frame N is the one nearest in time to the leader's.
 *
 * Jobs know frames only by number, so the leader's time for a number must be known before that
 * frame is decoded. It comes from the stamps of the leader's packets, or else from its frame rate.
 * Once the decoders are added all of this is fixed, and any thread may ask. */
#ifndef FWR_MEDIA_INPUT_FRAME_SYNC_H
#define FWR_MEDIA_INPUT_FRAME_SYNC_H

#include "media/input/source.h"

/* Fails if `params` cannot follow `leader`; else gives it what it takes over from there. */
fwr_status fwr_frame_sync_check(const fwr_source *leader, fwr_decoder_params *params);

/* For opened footage, in place of fwr_source_index(): takes the range that the leader's covers. */
fwr_status fwr_frame_sync_index(fwr_source *follower, fwr_source *leader);

/* After the first frame is decoded: puts the follower on the leader's clock and in its list. */
void fwr_frame_sync_begin(fwr_source *follower);

/* The stamp that a leader's frame has, on the frames' clock. */
int64_t fwr_frame_sync_leaders_pts(const fwr_source *leader, int64_t number);

/* The leader's stamps for a number, on the frames' clock. */
void fwr_frame_sync_timestamp(const fwr_source *follower, int64_t number, fwr_image *image);

/* With an index: the frame of it to give for a number, or -1 past the end. Never falls. */
int fwr_frame_sync_frame(const fwr_source *follower, int64_t number);

/* With an index: the first number whose frame is `frame`, a later one or past the end. */
int64_t fwr_frame_sync_number(const fwr_source *follower, int frame);

/* Without an index: the frame to give is the first with this stamp or a later one. */
int64_t fwr_frame_sync_earliest(const fwr_source *follower, int64_t number);

/* After the last step: says which input ended the work, if another had more. */
void fwr_frame_sync_say_end(const fwr_source *leader);

#endif
