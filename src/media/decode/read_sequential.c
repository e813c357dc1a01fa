/* Decodes from the start, and gives each frame a stamp that rises. */
#include "media/decode/read_sequential.h"

#include "media/ffmpeg/compat.h"
#include "media/input/concat.h"

enum {
    AUDIO_SEARCH = 64 /* packets of video past the range, among which a pipe's sound may still be */
};

fwr_status fwr_sequencer_open(fwr_sequencer *s, fwr_source *footage, fwr_video_decoder *decoder) {
    s->footage = footage;
    s->decoder = decoder;
    s->demuxer = footage->demuxer;
    footage->demuxer = NULL;
    s->packet = av_packet_alloc();
    s->frame = av_frame_alloc();
    if (!s->packet || !s->frame)
        return fwr_out_of_memory();
    return s->demuxer ? FWR_OK
                      : fwr_demuxer_open(&footage->container, FWR_DEMUX_VIDEO, &s->demuxer);
}

void fwr_sequencer_release(fwr_sequencer *s) {
    fwr_video_decoder_release(s->decoder, s->frame);
}

void fwr_sequencer_close(fwr_sequencer *s) {
    if (s->frame)
        fwr_sequencer_release(s);
    av_frame_free(&s->frame);
    av_packet_free(&s->packet);
    fwr_demuxer_close(&s->demuxer);
}

static fwr_status start_again(fwr_sequencer *s, int64_t index) {
    const fwr_input_container *c = &s->footage->container;
    fwr_demuxer *fresh;

    if (!c->seekable)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "%s is a pipe, which cannot go back to frame %lld; save it to a file",
                        c->name, (long long)index);
    FWR_TRY(fwr_demuxer_open(c, FWR_DEMUX_VIDEO, &fresh));
    fwr_demuxer_close(&s->demuxer);
    s->demuxer = fresh;

    fwr_sequencer_release(s);
    fwr_video_decoder_flush(s->decoder);
    s->taken = s->duration = 0;
    s->ended = false;
    return FWR_OK;
}

static fwr_status read_video(fwr_sequencer *s) {
    for (;;) {
        FWR_TRY(fwr_demuxer_read(s->demuxer, s->packet));
        if (s->packet->stream_index == s->footage->container.video)
            return FWR_OK;
        FWR_TRY(fwr_audio_queues_put(s->footage, s->packet));
    }
}

static fwr_status feed(fwr_sequencer *s) {
    const fwr_status status = read_video(s);

    if (s->demuxer->damaged)
        fwr_source_warn_damaged(s->footage);
    if (status == FWR_END) {
        if (s->demuxer->cut_short)
            fwr_source_warn_cut_short(s->footage);
        return fwr_video_decoder_send(s->decoder, NULL);
    }
    FWR_TRY(status);
    if (s->packet->flags & AV_PKT_FLAG_KEY)
        FWR_TRY(fwr_concat_attach_header(s->footage->container.chain, s->demuxer->part, s->packet));
    return fwr_video_decoder_send(s->decoder, s->packet);
}

static void timestamp(fwr_sequencer *s) {
    const fwr_source *f = s->footage;
    const bool timestamped = !(f->container.format->flags & AVFMT_NOTIMESTAMPS);
    const int64_t own = timestamped ? s->frame->best_effort_timestamp : AV_NOPTS_VALUE;

    if (own != AV_NOPTS_VALUE && (!s->duration || own > s->pts))
        s->pts = own;
    else if (own != AV_NOPTS_VALUE)
        s->pts++; /* the least that rises, so that the stream's own stamps soon count again */
    else
        s->pts = s->duration ? s->pts + s->duration : f->zero;
    s->duration = timestamped && fwr_av_duration(s->frame) > 0 ? fwr_av_duration(s->frame)
                                                               : fwr_source_frame_ticks(f);
}

/* The sound of a range's end may lie after its last frame in the pipe. */
static fwr_status read_last_audio(fwr_sequencer *s) {
    const bool piped = s->footage->recording.audio && !s->footage->container.seekable;

    for (int i = 0; piped && i < AUDIO_SEARCH; i++)
        FWR_TRY(read_video(s));
    return FWR_END;
}

static fwr_status advance(fwr_sequencer *s) {
    s->passed = s->taken ? s->pts : INT64_MIN;
    for (;;) {
        const fwr_status status = fwr_video_decoder_receive(s->decoder, s->frame);

        if (status == FWR_TIMEOUT) {
            FWR_TRY(feed(s));
            continue;
        }
        FWR_TRY(status);

        timestamp(s);
        if (s->pts >= s->footage->until)
            return read_last_audio(s);
        if (s->pts >= s->footage->from) {
            s->taken++;
            return FWR_OK;
        }
    }
}

fwr_status fwr_sequencer_fetch(fwr_sequencer *s, int64_t index, fwr_fetched *fetched) {
    if (index < s->taken - (s->frame->buf[0] != NULL))
        FWR_TRY(start_again(s, index));

    while (index >= s->taken) {
        const fwr_status status = s->ended ? FWR_END : advance(s);

        if (status == FWR_END) {
            s->ended = true;
            fwr_sequencer_release(s);
            fwr_audio_queues_end(&s->footage->audio);
            if (!s->taken)
                return fwr_source_no_frame(s->footage, s->duration > 0);
        }
        FWR_TRY(status);
    }
    *fetched = (fwr_fetched){s->frame, s->pts, s->duration, s->decoder->stream};
    return FWR_OK;
}

fwr_status fwr_sequencer_fetch_from(fwr_sequencer *s, int64_t earliest, fwr_fetched *fetched) {
    if (s->ended && earliest > s->pts)
        return FWR_END;

    /* The last frame taken is the answer or lies before it, unless the request goes back. */
    int64_t index = s->taken - (earliest <= s->pts);
    if (s->ended || !s->taken || earliest <= s->passed)
        index = 0;
    do {
        FWR_TRY(fwr_sequencer_fetch(s, index++, fetched));
    } while (fetched->pts < earliest);
    return FWR_OK;
}
