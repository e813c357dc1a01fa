/* Carries bytes, timestamps and audio across the file boundaries of a concat. */
#include "media/input/concat.h"

#include "base/arith.h"
#include "base/error.h"
#include "media/ffmpeg/discontinuity.h"

/* Seconds. A file's audio ends within a packet or two of its video. If the next file's audio is no
 * further off than this, it is made to follow without a gap, which avoids both click and drift. */
static const AVRational AUDIO_TOLERANCE = {1, 25};

void fwr_concat_free(fwr_concat **concat) {
    for (int i = 0; *concat && i < (*concat)->count; i++) {
        av_free((*concat)->files[i].path);
        avcodec_parameters_free(&(*concat)->files[i].codecpar);
    }
    av_freep(concat);
}

int fwr_concat_file_at_position(const fwr_concat *concat, int64_t position) {
    int file = concat->count - 1;

    while (file && concat->files[file].position > position)
        file--;
    return file;
}

int fwr_concat_file_at_pts(const fwr_concat *concat, int64_t pts) {
    int file = concat->count - 1;

    while (file && concat->files[file].start + atomic_load(&concat->files[file].shift) > pts)
        file--;
    return file;
}

int64_t fwr_concat_read(const fwr_concat *concat, fwr_infile *reader, int *file, int64_t position,
                        void *bytes, size_t size, const atomic_bool *interrupted) {
    const int number = fwr_concat_file_at_position(concat, position);
    const fwr_concat_file *wanted = &concat->files[number];

    if (number != *file || !reader->open) {
        fwr_infile_close(reader);
        *file = number;
        if (fwr_infile_open(reader, wanted->path) != FWR_OK)
            return -FWR_OS_NOT_FOUND;
    }
    return fwr_infile_read(reader, position - wanted->position, bytes, size, interrupted);
}

fwr_status fwr_concat_attach_extradata(const fwr_concat *concat, int file, AVPacket *packet) {
    if (!concat || !concat->extradata_differs)
        return FWR_OK;

    const AVCodecParameters *codecpar = concat->files[file].codecpar;
    const size_t size = (size_t)codecpar->extradata_size;
    uint8_t *side_data = av_packet_new_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, size);

    if (!side_data)
        return fwr_out_of_memory();
    memcpy(side_data, codecpar->extradata, size);
    return FWR_OK;
}

/* Matroska rounds timestamps to milliseconds, an error that would accumulate from file to file. */
static int64_t snap_to_frame(const fwr_concat *concat, int64_t end) {
    const int64_t length = av_sat_sub64(end, concat->files[0].start);
    const int64_t frames = av_rescale_q(length, concat->video_time_base, concat->frame_period);
    const int64_t error =
        av_sat_sub64(av_rescale_q(frames, concat->frame_period, concat->video_time_base), length);

    return error >= -1 && error <= 1 ? av_sat_add64(end, error) : end;
}

void fwr_splice_enter_file(fwr_splice *s, fwr_concat *concat, int number, bool publish) {
    fwr_concat_file *file = &concat->files[number];

    s->video_shift = atomic_load(&file->shift);
    if (s->video_shift == AV_NOPTS_VALUE) {
        s->video_shift = s->video_end == AV_NOPTS_VALUE
                             ? 0
                             : av_sat_sub64(snap_to_frame(concat, s->video_end), file->start);
        if (publish)
            atomic_store(&file->shift, s->video_shift);
    }
    if (s->audio_time_base.num)
        s->audio_shift = av_rescale_q(s->video_shift, concat->video_time_base, s->audio_time_base);
    s->audio_aligned = s->audio_end == AV_NOPTS_VALUE;
}

void fwr_splice_skip_cut(fwr_splice *s, fwr_concat *concat, int number) {
    fwr_concat_file *file = &concat->files[number];

    if (file->stated_end == AV_NOPTS_VALUE)
        atomic_store(&file->length_lost, true);
    else
        s->video_end = FWR_MAX(s->video_end, av_sat_add64(file->stated_end, s->video_shift));
}

const char *fwr_concat_file_of_lost_length(const fwr_concat *concat) {
    for (int i = 0; concat && i + 1 < concat->count; i++) {
        if (atomic_load(&concat->files[i].length_lost))
            return concat->files[i].path;
    }
    return NULL;
}

static void splice_video(fwr_splice *s, const fwr_concat *concat, AVPacket *packet) {
    fwr_shift_packet(packet, s->video_shift);

    const int64_t timestamp = packet->pts != AV_NOPTS_VALUE ? packet->pts : packet->dts;
    const int64_t end =
        av_sat_add64(timestamp, packet->duration > 0 ? packet->duration : concat->frame_ticks);
    if (timestamp != AV_NOPTS_VALUE && !(packet->flags & AV_PKT_FLAG_DISCARD))
        s->video_end = FWR_MAX(s->video_end, end);
}

/* The stated duration of a file's last packet may be less than the samples that it decodes to. */
static int64_t decoded_duration(const fwr_splice *s, const AVCodecParameters *codecpar,
                                const AVPacket *packet) {
    if (!codecpar->frame_size || !codecpar->sample_rate)
        return packet->duration;
    return av_rescale_q(codecpar->frame_size, (AVRational){1, codecpar->sample_rate},
                        s->audio_time_base);
}

static bool splice_audio(fwr_splice *s, const fwr_concat *concat, int file,
                         const AVCodecParameters *codecpar, AVPacket *packet) {
    const int64_t duration = decoded_duration(s, codecpar, packet);

    if (packet->pts == AV_NOPTS_VALUE)
        return true;
    if (!s->audio_aligned) {
        const int64_t tolerance = av_rescale_q(1, AUDIO_TOLERANCE, s->audio_time_base);
        const int64_t overlap =
            av_sat_sub64(s->audio_end, av_sat_add64(packet->pts, s->audio_shift));
        const bool priming = av_compare_ts(packet->pts, s->audio_time_base,
                                           concat->files[file].start, concat->video_time_base) < 0;

        if (overlap > FWR_MAX(tolerance, duration / 2) || (priming && overlap > duration / 2))
            return false;
        if (overlap >= -tolerance)
            s->audio_shift += overlap;
        s->audio_aligned = true;
    }

    /* Samples are trimmed only at the two ends of the whole concat. */
    if (file && packet->flags & AV_PKT_FLAG_DISCARD)
        packet->flags &= ~AV_PKT_FLAG_DISCARD;
    if (file || packet->pts > 0)
        av_packet_free_side_data(packet);
    if (file + 1 < concat->count)
        packet->duration = FWR_MAX(packet->duration, duration);
    fwr_shift_packet(packet, s->audio_shift);
    s->audio_end = av_sat_add64(packet->pts, packet->duration);
    return true;
}

bool fwr_splice_packet(fwr_splice *s, const fwr_concat *concat, int file, const AVStream *stream,
                       AVPacket *packet) {
    const bool video = packet->stream_index == concat->files[file].video;

    av_packet_rescale_ts(packet, stream->time_base,
                         video ? concat->video_time_base : s->audio_time_base);
    packet->stream_index = video ? concat->files[0].video : s->audio_stream;
    if (packet->pos >= 0)
        packet->pos += concat->files[file].position;
    if (stream->codecpar->codec_type == AVMEDIA_TYPE_SUBTITLE) {
        fwr_shift_packet(packet, s->audio_shift);
        return true;
    }
    if (!video)
        return splice_audio(s, concat, file, stream->codecpar, packet);
    splice_video(s, concat, packet);
    return true;
}
