/* Takes a track's sample table from FFmpeg's demuxer, and reads the packets straight from the file.
 * av_read_frame() would allocate each of them, and step through every other track as well. */
#include "media/telemetry/data_track.h"

#include "base/os/clock.h"

#include <libavutil/intreadwrite.h>

static double seconds_of(const AVStream *stream, int64_t timestamp) {
    return timestamp == AV_NOPTS_VALUE ? 0 : (double)timestamp * av_q2d(stream->time_base);
}

static bool next_packet(void *user, fwr_timed_packet *packet) {
    fwr_data_track *track = user;

    if (track->next >= track->count)
        return false;

    const AVIndexEntry entry = *avformat_index_get_entry(track->stream, track->next++);
    const AVIndexEntry *after = avformat_index_get_entry(track->stream, track->next);
    const double time = seconds_of(track->stream, entry.timestamp);
    const double end = after ? seconds_of(track->stream, after->timestamp)
                             : seconds_of(track->stream, track->stream->start_time) +
                                   seconds_of(track->stream, track->stream->duration);

    /* Packets that overlap could make a small file take hours. */
    track->bytes_read += entry.size;
    *packet =
        (fwr_timed_packet){.data = track->bytes_read <= track->file->whole.size
                                       ? fwr_view_bytes(&track->file->whole, entry.pos, entry.size)
                                       : NULL,
                           .size = (size_t)entry.size,
                           .time = time - track->video_start,
                           .duration = end - time};
    if (!packet->data)
        fwr_telemetry_note_damage(track->telemetry, "its metadata track is cut short at %.3f s",
                                  packet->time);
    return packet->data != NULL;
}

static void select_streams(fwr_data_track *track, uint32_t tag) {
    const AVFormatContext *format = track->io.format;

    /* From the last to the first, so that the first of each kind stays. */
    for (unsigned i = format->nb_streams; i-- > 0;) {
        AVStream *stream = format->streams[i];

        if (stream->codecpar->codec_tag == tag)
            track->stream = stream;
        else if (stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
                 !(stream->disposition & AV_DISPOSITION_ATTACHED_PIC))
            track->video_start = seconds_of(stream, stream->start_time);
    }
    track->count = track->stream ? avformat_index_get_entries_count(track->stream) : 0;
}

void fwr_data_track_open(fwr_data_track *track, fwr_file_view *file, const char *type,
                         fwr_telemetry *telemetry) {
    track->packets = (fwr_packet_source){next_packet, track};
    track->file = file;
    track->telemetry = telemetry;
    track->container = (fwr_input_container){.path = file->path,
                                             .name = file->path,
                                             .interrupt.flags = &track->flags,
                                             .default_rate = {30, 1},
                                             .format = av_find_input_format("mov")};
    track->io = (fwr_demuxer_io){.container = &track->container, .deadline = FWR_NEVER};

    /* A table that claims too many samples makes FFmpeg report a lack of memory. */
    if (fwr_demuxer_io_open(&track->io, 0) == FWR_OK)
        select_streams(track, AV_RL32(type));
    else
        fwr_telemetry_note_damage(telemetry, "its sample tables cannot be read");
}

void fwr_data_track_close(fwr_data_track *track) {
    fwr_demuxer_io_close(&track->io);
}
