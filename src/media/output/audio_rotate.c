/* Rotates a frame of audio in short blocks, each by the view at its time. */
#include "media/output/audio_rotate.h"

#include "base/arith.h"
#include "base/error.h"
#include "media/ffmpeg/log.h"

#include <libswresample/swresample.h>

#include <math.h>
#include <stdlib.h>

enum {
    /* Samples between exact rotations. At 48 kHz, even half a turn within a frame at 30 frames a
     * second is under 2° a block. */
    BLOCK = 16
};

struct fwr_audio_rotator {
    fwr_sound_field field;
    const fwr_view_history *views;
    int sample_rate;
    bool stereo;
    bool clips; /* the encoder takes integers */
    double peak;
    struct SwrContext *converter;
    fwr_sound_field_rotation rotations[2]; /* at the ends of a block */
    double samples[];
};

fwr_status fwr_audio_rotator_open(const fwr_sound_field *field, const fwr_view_history *views,
                                  const AVCodecContext *encoder, int frame_size,
                                  fwr_audio_rotator **rotator) {
    const enum AVSampleFormat format = av_get_packed_sample_fmt(encoder->sample_fmt);
    AVChannelLayout layout = encoder->ch_layout;
    fwr_audio_rotator *self = *rotator =
        calloc(1, sizeof *self + sizeof(double) * (size_t)frame_size * (size_t)field->channels);

    if (!self)
        return fwr_out_of_memory();
    self->field = *field;
    self->views = views;
    self->sample_rate = encoder->sample_rate;
    self->stereo = layout.nb_channels < field->channels;
    self->clips = format != AV_SAMPLE_FMT_FLT && format != AV_SAMPLE_FMT_DBL;

    FWR_TRY(fwr_av_require(swr_alloc_set_opts2(&self->converter, &layout, encoder->sample_fmt,
                                               self->sample_rate, &layout, FWR_AUDIO_ROTATOR_FORMAT,
                                               self->sample_rate, 0, NULL)));
    return fwr_av_require(swr_init(self->converter));
}

void fwr_audio_rotator_close(fwr_audio_rotator *self) {
    if (self)
        swr_free(&self->converter);
    free(self);
}

static double to_seconds(const fwr_audio_rotator *self, int64_t timestamp) {
    return (double)timestamp / self->sample_rate;
}

bool fwr_audio_rotator_is_ready(const fwr_audio_rotator *self, int64_t end) {
    return !self->views || fwr_view_history_reaches(self->views, to_seconds(self, end));
}

static void find_rotation(const fwr_audio_rotator *self, int64_t timestamp,
                          fwr_sound_field_rotation *rotation) {
    const fwr_view_matrix view = fwr_view_history_at(self->views, to_seconds(self, timestamp));

    fwr_sound_field_rotation_of(&view, self->field.order, rotation);
}

static void rotate(fwr_audio_rotator *self, int64_t pts, int count) {
    const int block = self->views->video->view_moves ? BLOCK : count;
    fwr_sound_field_rotation *from = &self->rotations[0], *to = &self->rotations[1];

    find_rotation(self, pts, from);
    for (int done = 0; done < count; done += block) {
        const int size = FWR_MIN(block, count - done);

        find_rotation(self, pts + done + size, to);
        fwr_sound_field_rotate(&self->field, from, to,
                               self->samples + (ptrdiff_t)done * self->field.channels, size);
        FFSWAP(fwr_sound_field_rotation *, from, to);
    }
}

int fwr_audio_rotator_read(fwr_audio_rotator *self, AVAudioFifo *fifo, AVFrame *frame) {
    void *plane = self->samples;
    const uint8_t *rotated = plane;
    const int count = av_audio_fifo_read(fifo, &plane, frame->nb_samples);

    if (count < 0)
        return count;
    if (self->views)
        rotate(self, frame->pts, count);
    if (self->stereo)
        fwr_sound_field_to_stereo(&self->field, self->samples, count);
    for (int i = 0; self->clips && i < count * frame->ch_layout.nb_channels; i++)
        self->peak = FWR_MAX(self->peak, fabs(self->samples[i]));
    return swr_convert(self->converter, frame->extended_data, count, &rotated, count);
}

double fwr_audio_rotator_clipped_peak(const fwr_audio_rotator *self) {
    /* A full-scale sample that is only moved to another channel may be rounded to just above. */
    return self->peak > 1.001 ? self->peak : 0;
}
