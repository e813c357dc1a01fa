/* The frames and files of opened footage: finding them, their times, and what is said of them. */
#include "base/arith.h"
#include "media/ffmpeg/log.h"
#include "media/ffmpeg/size_limit.h"
#include "media/input/concat.h"
#include "media/input/input_files.h"
#include "media/input/source.h"
#include "media/metadata/exif_read.h"

enum {
    QUICK_SCAN = 1 << 28, /* bytes that can be read through with no wait worth a word */
    LARGEST_STILL = 1 << 30,
};

void fwr_source_say_scan(const fwr_source *f) {
    if (f->container.size > QUICK_SCAN)
        fwr_notice(f->log, "%s: reading it through once, to find its frames", f->container.name);
}

static fwr_status scan(fwr_source *f) {
    const fwr_input_container *c = &f->container;
    fwr_demuxer *demuxer = f->demuxer;

    f->demuxer = NULL;
    if (c->sample_table)
        fwr_demuxer_close(&demuxer);
    else
        fwr_source_say_scan(f);
    if (!demuxer)
        FWR_TRY(fwr_demuxer_open(c, c->sample_table ? FWR_DEMUX_TIMESTAMPS : FWR_DEMUX_VIDEO,
                                 &demuxer));

    const fwr_status status = fwr_index_scan(demuxer, &f->syntax, f->until, &f->index);
    if (status == FWR_OK && demuxer->cut_short)
        fwr_source_warn_cut_short(f);
    if (status == FWR_OK && demuxer->damaged)
        fwr_source_warn_damaged(f);
    fwr_demuxer_close(&demuxer);
    FWR_TRY(status);

    /* A stream that reorders, wrapped by a tool that did not know, has its stamps in the order of
     * storage. Only decoding tells which frame each belongs to. */
    if (f->index && f->video->video_delay && !f->index->reorders)
        fwr_index_free(&f->index);
    return FWR_OK;
}

fwr_status fwr_source_index(fwr_source *f, bool needed) {
    const fwr_input_container *c = &f->container;

    if (f->stills.count)
        FWR_TRY(fwr_index_of_stills(f->stills.count, &f->index));
    else if (c->seekable && !(c->format->flags & AVFMT_NOTIMESTAMPS) && fwr_index_suits(f->video) &&
             (needed || c->sample_table || c->size <= QUICK_SCAN))
        FWR_TRY(scan(f));

    fwr_index *index = f->index;
    if (!index)
        return FWR_OK;
    index->first = fwr_index_frame_at(index, f->from);
    index->end = fwr_index_frame_at(index, f->until);
    if (index->first >= index->end)
        return fwr_source_no_frame(f, true);
    return FWR_OK;
}

int64_t fwr_source_frame_ticks(const fwr_source *f) {
    return FWR_MAX(av_rescale_q(1, av_inv_q(f->frame_rate), f->time_base), 1);
}

void fwr_source_begin(fwr_source *f, int64_t first_pts) {
    f->first_pts = first_pts;

    /* The first frame is at zero, unless there is sound to hear before it. */
    if (f->from != INT64_MIN)
        f->zero = first_pts - f->from <= fwr_source_frame_ticks(f) ? first_pts : f->from;
    if (!f->recording.audio || first_pts < f->zero)
        f->zero = first_pts;
    if (f->index)
        f->frame_count = f->index->end - f->index->first;
}

int64_t fwr_source_duration(const fwr_source *f, int frame) {
    const fwr_index *index = f->index;

    if (frame + 1 < index->frame_count)
        return fwr_index_pts(index, frame + 1) - fwr_index_pts(index, frame);
    return index->last_duration > 0 ? index->last_duration : fwr_source_frame_ticks(f);
}

fwr_status fwr_source_frame_at(const fwr_source *f, double seconds, int64_t *frame) {
    const fwr_index *index = f->index;
    bool ended;

    if (!(seconds >= 0 && seconds <= FWR_LONGEST_TIME))
        return fwr_fail(FWR_ERR_USAGE, "a frame's time must be 0 to %.0f seconds",
                        FWR_LONGEST_TIME);

    if (index) {
        const int64_t pts = f->zero + (int64_t)((seconds + FWR_TOLERANCE) / av_q2d(f->time_base));
        const int last = index->end - 1;

        *frame = FWR_MAX(fwr_index_frame_at(index, pts + 1) - 1 - index->first, 0);
        ended = pts >= fwr_index_pts(index, last) + fwr_source_duration(f, last);
    } else {
        *frame = (int64_t)((seconds + FWR_TOLERANCE) * av_q2d(f->frame_rate));
        ended = f->frame_count && *frame >= f->frame_count;
    }
    return ended ? fwr_fail(FWR_END, "%s ends before %.3f s", f->recording.name, seconds) : FWR_OK;
}

/* A camera that looks straight down tags its pictures at random, and a film has but one shape. */
static void compare_turn(fwr_source *f, const char *path, const AVPacket *file) {
    int32_t matrix[9] = {0};

    fwr_orientation_from_exif(matrix, file->data, (size_t)file->size);
    if (memcmp(matrix, f->recording.display_matrix, sizeof matrix) != 0 &&
        fwr_source_first(f, FWR_REMARK_TURN))
        fwr_notice(f->log,
                   "%s has another orientation than the series' first still; all are "
                   "turned alike",
                   path);
}

fwr_status fwr_source_read_still(fwr_source *f, int number, AVPacket *packet) {
    const char *path = f->stills.paths[number];
    fwr_infile reader = {0};
    fwr_status status = FWR_OK;

    av_packet_unref(packet);
    if (fwr_infile_open(&reader, path) != FWR_OK)
        return fwr_fail(FWR_ERR_INPUT, "cannot open %s: %s; check its name and rights", path,
                        fwr_last_error());

    if (!reader.size) {
        status = fwr_fail(FWR_ERR_INPUT, "%s is empty; replace or remove it", path);
    } else if (reader.size > LARGEST_STILL) {
        status = fwr_fail(FWR_ERR_UNSUPPORTED, "%s is larger than the limit of %d MB for a still",
                          path, LARGEST_STILL >> 20);
    } else if (av_new_packet(packet, (int)reader.size) < 0) {
        status = fwr_out_of_memory();
    } else {
        const int64_t got =
            fwr_infile_read(&reader, 0, packet->data, (size_t)packet->size, &f->interrupted);

        if (got != packet->size)
            status = fwr_read_failure(path, got < 0 ? got : -FWR_OS_IO_ERROR);
        else if (f->turn_known)
            compare_turn(f, path, packet);
    }
    fwr_infile_close(&reader);
    return status;
}

bool fwr_source_first(fwr_source *f, fwr_remark remark) {
    return !(atomic_fetch_or(&f->remarks, (int)remark) & (int)remark);
}

void fwr_source_warn_damaged(fwr_source *f) {
    if (fwr_source_first(f, FWR_REMARK_DAMAGE))
        fwr_warn(f->log, "%s is damaged, so some frames are wrong or missing", f->recording.name);
}

void fwr_source_warn_cut_short(fwr_source *f) {
    if (fwr_source_first(f, FWR_REMARK_CUT_SHORT))
        fwr_warn(f->log, "%s is cut short; the frames before the cut are taken", f->recording.name);
}

fwr_status fwr_source_no_frame(const fwr_source *f, bool all_too_early) {
    const char *name = f->recording.name;
    const char *cause = fwr_av_logged_error();

    FWR_TRY(fwr_check_logged_size_error(name));
    if (all_too_early && f->offset < 0)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s has no frame in that range, which counts from %.3f s into it; check "
                        "the offsets, or start earlier",
                        name, -f->offset);
    if (all_too_early && f->seconds > 0)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s has no frame in that range: it is %.3f s long; start earlier, or take "
                        "longer",
                        name, f->seconds);
    if (all_too_early)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s has no frame in that range; start earlier, or take longer", name);
    return fwr_fail(FWR_ERR_INPUT, "no frame of %s could be decoded%s%s; copy or record it again",
                    name, cause[0] ? ": " : "", cause);
}

const char *fwr_source_file(const fwr_source *f, int number) {
    const fwr_input_container *c = &f->container;

    if (f->stills.count)
        return number < f->stills.count ? f->stills.paths[number] : NULL;
    if (c->chain)
        return number < c->chain->count ? c->chain->parts[number].path : NULL;
    return number || c->live ? NULL : c->path;
}

bool fwr_source_reads_file(const fwr_source_info *recording, const char *path) {
    return fwr_input_files_have(&((const fwr_source *)recording)->files, path);
}
