/* Counts an MPEG video's pictures from their headers, and finds a keyframe again by its position.
 */
#include "media/decode/gop/gop_table.h"

#include "media/decode/gop/mpeg_picture.h"

enum {
    MAX_PACKETS = 1 << 25
};

void fwr_gop_table_free(fwr_gop_table *t) {
    fwr_demuxer_close(&t->demuxer);
    av_packet_free(&t->packet);
    av_freep(&t->packets);
    av_freep(&t->keyframes);
}

fwr_gop_packet fwr_gop_packet_of(const AVPacket *packet) {
    return (fwr_gop_packet){packet->pos, packet->pts, packet->dts, packet->duration, packet->size};
}

static fwr_status read_video(fwr_demuxer *demuxer, AVPacket *packet) {
    do {
        FWR_TRY(fwr_demuxer_read(demuxer, packet));
    } while (packet->stream_index != demuxer->io.container->video);
    return FWR_OK;
}

static fwr_status count_picture(fwr_gop_table *t) {
    const fwr_mpeg_picture picture = fwr_mpeg_picture_of(t->codec, t->packet);
    const bool displayed = !(t->packet->flags & AV_PKT_FLAG_DISCARD);

    /* What precedes the first keyframe shifts all numbers alike. */
    t->uncertain |= (t->keyframe_count && !picture.gives_one_frame) || t->demuxer->damaged ||
                    av_packet_get_side_data(t->packet, AV_PKT_DATA_NEW_EXTRADATA, NULL) != NULL;
    if (t->uncertain)
        return FWR_OK;

    t->headers += picture.has_sequence_header;
    if (picture.type != AV_PICTURE_TYPE_B) {
        t->leading = picture.type == AV_PICTURE_TYPE_I && displayed;
    } else if (t->leading) {
        t->keyframes[t->keyframe_count - 1].leading_pictures++;
        t->keyframes[t->keyframe_count - 1].frame += displayed;
    }

    const fwr_gop_keyframe keyframe = {t->packet_count - 1, 0, t->frames,
                                       picture.has_sequence_header || t->headers <= 1};
    t->frames += displayed;
    if (picture.type == AV_PICTURE_TYPE_I && displayed &&
        !av_dynarray2_add((void **)&t->keyframes, &t->keyframe_count, sizeof keyframe,
                          (const uint8_t *)&keyframe))
        return fwr_out_of_memory();
    return FWR_OK;
}

static fwr_status scan_packet(fwr_gop_table *t) {
    if (!t->packet && !(t->packet = av_packet_alloc()))
        return fwr_out_of_memory();
    if (!t->demuxer)
        FWR_TRY(fwr_demuxer_open(t->container, FWR_DEMUX_VIDEO, &t->demuxer));

    const fwr_status status =
        t->packet_count < MAX_PACKETS ? read_video(t->demuxer, t->packet) : FWR_END;
    t->ended = status == FWR_END;
    if (status != FWR_OK)
        return t->ended ? FWR_OK : status;

    const fwr_gop_packet packet = fwr_gop_packet_of(t->packet);
    if (!av_dynarray2_add((void **)&t->packets, &t->packet_count, sizeof packet,
                          (const uint8_t *)&packet))
        return fwr_out_of_memory();
    return count_picture(t);
}

static bool is_counting(const fwr_gop_table *t) {
    return !t->ended && !t->uncertain;
}

/* How many keyframes have their final number. */
static int numbered_keyframes(const fwr_gop_table *t) {
    return t->keyframe_count - (t->leading && (!t->ended || t->uncertain));
}

static bool is_same_packet(const fwr_gop_packet *a, const fwr_gop_packet *b) {
    return a->position == b->position && a->size == b->size &&
           (a->position >= 0 || a->dts == b->dts);
}

fwr_status fwr_gop_table_number(fwr_gop_table *t, const fwr_gop_packet *keyframe, int64_t *frame) {
    *frame = -1;
    for (int i = 0; *frame < 0; i++) {
        while (i >= numbered_keyframes(t) && is_counting(t))
            FWR_TRY(scan_packet(t));
        if (i >= numbered_keyframes(t))
            break;
        if (is_same_packet(&t->packets[t->keyframes[i].packet], keyframe))
            *frame = t->keyframes[i].frame;
    }
    return FWR_OK;
}

/* A frame with no PTS gets the DTS of the packet that pushes it out of the decoder. */
static bool is_entry_point(const fwr_gop_table *t, const fwr_gop_keyframe *keyframe) {
    const fwr_gop_packet *packet = &t->packets[keyframe->packet];
    const int next = keyframe->packet + keyframe->leading_pictures + 1;

    return keyframe->has_header && packet->position >= 0 &&
           (t->container->format->flags & AVFMT_NOTIMESTAMPS || packet->pts != AV_NOPTS_VALUE ||
            (next < t->packet_count && t->packets[next].dts != AV_NOPTS_VALUE));
}

fwr_status fwr_gop_table_find(fwr_gop_table *t, int64_t frame, int *keyframe) {
    while (is_counting(t) && (t->frames <= frame ||
                              (t->leading && t->keyframes[t->keyframe_count - 1].frame <= frame)))
        FWR_TRY(scan_packet(t));

    int i = numbered_keyframes(t) - 1;
    while (i >= 0 && (t->keyframes[i].frame > frame || !is_entry_point(t, &t->keyframes[i])))
        i--;
    *keyframe = i;
    return FWR_OK;
}

/* FWR_END if the demuxer is past the packet, or splits the stream differently there. */
static fwr_status read_up_to(fwr_demuxer *demuxer, const fwr_gop_packet *wanted, AVPacket *packet) {
    do {
        FWR_TRY(read_video(demuxer, packet));
        if (packet->pos == wanted->position && packet->size == wanted->size)
            return FWR_OK;
    } while (packet->pos <= wanted->position);
    return FWR_END;
}

/* Seeks ever further before the keyframe, and at last starts over. */
fwr_status fwr_gop_table_seek(const fwr_gop_table *t, int keyframe, fwr_demuxer **demuxer,
                              AVPacket *packet) {
    const fwr_gop_packet *wanted = &t->packets[t->keyframes[keyframe].packet];
    fwr_status status = FWR_END;

    for (int back = 0; status == FWR_END && back < keyframe; back = back * 4 + 1) {
        const fwr_gop_packet *from = &t->packets[t->keyframes[keyframe - back].packet];

        if (from->position >= 0 &&
            fwr_demuxer_seek(*demuxer, from->position,
                             from->pts != AV_NOPTS_VALUE ? from->pts : from->dts))
            status = read_up_to(*demuxer, wanted, packet);
    }
    if (status != FWR_END)
        return status;

    fwr_demuxer *reopened;
    FWR_TRY(fwr_demuxer_open(t->container, FWR_DEMUX_VIDEO, &reopened));
    fwr_demuxer_close(demuxer);
    *demuxer = reopened;
    status = read_up_to(reopened, wanted, packet);
    if (status == FWR_END)
        return fwr_fail(FWR_ERR_INPUT, "%s changed while it was read; try again",
                        t->container->name);
    return status;
}

fwr_status fwr_gop_table_retime(fwr_gop_table *t, int number, AVPacket *packet) {
    while (number >= t->packet_count && !t->ended)
        FWR_TRY(scan_packet(t));
    if (number < t->packet_count) {
        packet->pts = t->packets[number].pts;
        packet->dts = t->packets[number].dts;
        packet->duration = t->packets[number].duration;
    }
    return FWR_OK;
}
