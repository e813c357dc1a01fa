/* An image sequence: the files of numbered stills, in numeric order. */
#ifndef FWR_MEDIA_INPUT_IMAGE_SEQUENCE_H
#define FWR_MEDIA_INPUT_IMAGE_SEQUENCE_H

#include "base/log.h"
#include "frame/side_data.h"

#include <libavcodec/packet.h>
#include <libavutil/frame.h>

#include <stdatomic.h>

typedef struct fwr_image_sequence {
    char **paths;
    int count, capacity;
} fwr_image_sequence;

/* Fills a zeroed list if `url` is a folder, or a pattern with %d that is no file's name. For
 * anything else the list stays empty. */
fwr_status fwr_image_sequence_find(fwr_image_sequence *list, const char *url, const fwr_log *log);

/* Appends a copy of `path`. */
fwr_status fwr_image_sequence_add(fwr_image_sequence *list, const char *path);

void fwr_image_sequence_free(fwr_image_sequence *list);

/* Replaces `packet` with the whole `number`th file. */
fwr_status fwr_image_sequence_read(const fwr_image_sequence *list, int number,
                                   const atomic_bool *interrupted, AVPacket *packet);

/* Likewise into a buffer, whose memory is reused. */
fwr_status fwr_image_sequence_read_bytes(const fwr_image_sequence *list, int number,
                                         const atomic_bool *interrupted, fwr_bytes *bytes);

/* Replaces the reference at `data` with the metadata of that file, whose picture is `decoded`. */
fwr_status fwr_image_sequence_read_metadata(const fwr_image_sequence *list, int number,
                                            const atomic_bool *interrupted, const AVFrame *decoded,
                                            fwr_side_data **data);

/* Fails, naming the file, if the numbers in the names show that one sequence lacks a still that the
 * other has, so that later ones would be paired wrongly. The first still of `b` goes with still
 * `shift` of `a`, which may be negative. */
fwr_status fwr_image_sequence_check_pair(const fwr_image_sequence *a, const fwr_image_sequence *b,
                                         int64_t shift);

/* Whether the extension is that of a still image format. */
bool fwr_has_image_extension(const char *path);

#endif
