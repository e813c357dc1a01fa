/* Builds the index of frames from one pass over the packets. */
#include "media/input/frame_index.h"

#include "base/arith.h"
#include "base/error.h"

#include <libavcodec/avcodec.h>

#include <stdlib.h>

enum {
    DISPLAYED = 0, /* as a packet's `frame`, until the frames are numbered */
    /* After this many packets in a row past the range, no codec can present an earlier frame. */
    REORDER_LIMIT = 32,
    MAX_PACKETS = 1 << 25,
};

typedef struct packet_pts {
    int64_t pts;
    int packet;
} packet_pts;

bool fwr_index_supports(const AVCodecParameters *video) {
    const AVCodecDescriptor *codec = avcodec_descriptor_get(video->codec_id);

    switch (video->codec_id) {
    case AV_CODEC_ID_H264: /* each field may have a packet of its own */
        return video->field_order == AV_FIELD_UNKNOWN || video->field_order == AV_FIELD_PROGRESSIVE;
    case AV_CODEC_ID_HEVC:
    case AV_CODEC_ID_VP9:
    case AV_CODEC_ID_AV1:
    case AV_CODEC_ID_FFV1:
        return true;
    default:
        return codec && codec->props & AV_CODEC_PROP_INTRA_ONLY;
    }
}

void fwr_index_free(fwr_index **index) {
    if (*index) {
        av_free((*index)->packets);
        av_free((*index)->frames);
    }
    av_freep(index);
}

/* Side data that changes the decoder's state would be lost to a reader that seeks past it. */
static bool is_indexable(const fwr_index *index, const AVPacket *packet) {
    const int count = index->packet_count;

    return packet->pts != AV_NOPTS_VALUE && count < MAX_PACKETS &&
           packet->pos > (count ? index->packets[count - 1].position : -1) &&
           !av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, NULL) &&
           !av_packet_get_side_data(packet, AV_PKT_DATA_PALETTE, NULL);
}

static fwr_status append(fwr_index *index, const fwr_demuxer *demuxer, const fwr_nal_syntax *syntax,
                         const AVPacket *packet) {
    fwr_indexed_packet item = {.position = packet->pos,
                               .pts = packet->pts,
                               .size = packet->size,
                               .frame = packet->flags & AV_PKT_FLAG_DISCARD ? -1 : DISPLAYED,
                               .random_access = packet->flags & AV_PKT_FLAG_KEY};

    if (item.random_access && (syntax->h264 || syntax->hevc)) {
        const int known = demuxer->mode == FWR_DEMUX_TIMESTAMPS ? FWR_DEMUX_HEAD : INT_MAX;
        const fwr_nal_info nal =
            fwr_nal_inspect(syntax, packet->data, (size_t)FWR_MIN(packet->size, known));

        item.random_access = nal.random_access;
        item.idr = nal.idr;
    }
    if (!av_dynarray2_add((void **)&index->packets, &index->packet_count, sizeof item,
                          (const uint8_t *)&item))
        return fwr_out_of_memory();
    return FWR_OK;
}

/* FWR_END at the end of what is needed; FWR_OK if the packets cannot be indexed. */
static fwr_status read_packets(fwr_index *index, fwr_demuxer *demuxer, const fwr_nal_syntax *syntax,
                               int64_t until, AVPacket *packet) {
    int64_t latest = INT64_MIN;
    bool has_rap = false;

    for (int past_range = 0; past_range < REORDER_LIMIT;) {
        FWR_TRY(fwr_demuxer_read(demuxer, packet));
        if (packet->stream_index != demuxer->io.container->video)
            continue;
        if (!is_indexable(index, packet))
            return FWR_OK;
        FWR_TRY(append(index, demuxer, syntax, packet));

        index->reorders |= packet->pts < latest;
        if (packet->pts > latest) {
            latest = packet->pts;
            index->last_duration = packet->duration;
        }
        /* The range may count from the first RAP; see fwr_timing_anchor_range(). */
        if (!has_rap && index->packets[index->packet_count - 1].random_access) {
            has_rap = true;
            until = av_sat_add64(until, FWR_MAX(av_sat_sub64(latest, index->packets[0].pts), 0));
        }
        past_range = has_rap && packet->pts >= until ? past_range + 1 : 0;
    }
    return FWR_END;
}

static int compare_pts(const void *a, const void *b) {
    return FFDIFFSIGN(((const packet_pts *)a)->pts, ((const packet_pts *)b)->pts);
}

/* Frames before the first random access point can only be tried from the start of the file. */
static bool number_frames(fwr_index *index, packet_pts *order) {
    int rap = 0;

    for (int i = 0; i < index->packet_count; i++)
        order[i] = (packet_pts){index->packets[i].pts, i};
    qsort(order, (size_t)index->packet_count, sizeof *order, compare_pts);

    for (int i = 0; i < index->packet_count; i++) {
        const int number = order[i].packet;
        fwr_indexed_packet *packet = &index->packets[number];

        if (number < rap || (i && order[i].pts == order[i - 1].pts))
            return false;
        if (packet->random_access)
            rap = number;
        if (packet->frame != DISPLAYED)
            continue;
        packet->frame = index->frame_count++;
        index->frames[packet->frame] = (fwr_indexed_frame){.packet = number, .rap = rap};
    }
    index->end = index->frame_count;
    return index->frame_count > 0;
}

static fwr_status build_frames(fwr_index *index, bool *usable) {
    packet_pts *order = av_calloc((size_t)index->packet_count, sizeof *order);

    index->frames = av_calloc((size_t)index->packet_count, sizeof *index->frames);
    const bool allocated = order && index->frames;
    *usable = allocated && number_frames(index, order);
    av_free(order);
    return allocated ? FWR_OK : fwr_out_of_memory();
}

fwr_status fwr_index_scan(fwr_demuxer *demuxer, const fwr_nal_syntax *syntax, int64_t until,
                          fwr_index **result) {
    fwr_index *index = av_mallocz(sizeof *index);
    AVPacket *packet = av_packet_alloc();
    fwr_status status =
        index && packet ? read_packets(index, demuxer, syntax, until, packet) : fwr_out_of_memory();
    bool usable = false;

    if (status == FWR_END)
        status = build_frames(index, &usable);
    av_packet_free(&packet);
    if (!usable)
        fwr_index_free(&index);
    *result = index;
    return status;
}

fwr_status fwr_index_of_stills(int count, fwr_index **result) {
    fwr_index *index = av_mallocz(sizeof *index);
    bool usable;

    *result = index;
    if (index)
        index->packets = av_calloc((size_t)count, sizeof *index->packets);
    if (!index || !index->packets)
        return fwr_out_of_memory();

    for (int i = 0; i < count; i++)
        index->packets[i] = (fwr_indexed_packet){.position = i, .pts = i, .random_access = true};
    index->packet_count = count;
    index->last_duration = 1;
    return build_frames(index, &usable);
}

int fwr_index_frame_at(const fwr_index *index, int64_t pts) {
    int low = 0;

    for (int high = index->frame_count; low < high;) {
        const int middle = (low + high) / 2;

        if (fwr_index_pts(index, middle) < pts)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int fwr_index_split(fwr_index *index, int min_frames, int min_frames_open, int *typical_frames) {
    int segment = 0;
    int64_t length = 0;
    int64_t squares = 0;

    for (int i = index->first; i < index->end; i++) {
        const int rap = index->frames[i].rap;

        if (length >= (index->packets[rap].idr ? min_frames : min_frames_open) &&
            rap != index->frames[i - 1].rap) {
            squares += length * length;
            length = 0;
            segment++;
        }
        index->frames[i].segment = segment;
        length++;
    }
    squares += length * length;
    *typical_frames = (int)FWR_DIV_UP(squares, index->end - index->first);
    return segment + 1;
}
