/* What the files that make up the demuxer call in each other. */
#ifndef FWR_MEDIA_INPUT_DEMUXER_INTERNAL_H
#define FWR_MEDIA_INPUT_DEMUXER_INTERNAL_H

#include "media/input/demuxer.h"

/* demuxer_open.c: opens the format of the demuxer's `part`, and closes it again. */
fwr_status fwr_demuxer_open_format(fwr_demuxer *demuxer);
void fwr_demuxer_close_format(fwr_demuxer *demuxer);

/* Whether the user has said which protocols it may use. */
bool fwr_demuxer_is_trusted(const fwr_demuxer *demuxer);

/* Keeps the input, and all that it refers to, from being of these formats, unless the user named
 * one. Returns an AVERROR code. */
int fwr_demuxer_bar_formats(const fwr_demuxer *demuxer, const char *barred, AVDictionary **options);

/* The failure for an AVERROR code while opening. */
fwr_status fwr_demuxer_refuse(const fwr_demuxer *demuxer, int code);

/* demuxer_streams.c: learns what the header leaves out, and then picks the video and the sound. */
fwr_status fwr_demuxer_study(fwr_demuxer *demuxer);
fwr_status fwr_demuxer_choose(fwr_demuxer *demuxer, fwr_input_container *container);

/* demuxer_live.c: sets up a format that is about to open for low latency, and for keeping to the
 * server that was named. Returns an AVERROR code. */
int fwr_demuxer_tune_live(fwr_demuxer *demuxer, AVDictionary **options);

/* Likewise for a network address or a device. */
fwr_status fwr_demuxer_refuse_live(const fwr_demuxer *demuxer, int code);

#endif
