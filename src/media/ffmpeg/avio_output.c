/* The read, write and seek callbacks of an AVIOContext. */
#include "media/ffmpeg/avio_output.h"

#include "base/arith.h"
#include "media/ffmpeg/compat.h"

#include <string.h>

enum {
    WRITE_BUFFER = 1 << 18,
    READ_BUFFER = 1 << 12 /* small, as reading back seeks from one box header to the next */
};

static int fail(fwr_avio_output *output, fwr_status status) {
    fwr_first_error_keep(&output->error, status);
    return AVERROR(EIO);
}

static fwr_status write_to_buffer(fwr_avio_output *output, const uint8_t *data, size_t size) {
    if (output->position < output->buffer_from)
        return FWR_OK;

    const size_t at = (size_t)(output->position - output->buffer_from);
    if (at + size > output->buffered_size) {
        uint8_t *larger = av_realloc(output->buffered, at + size);

        if (!larger)
            return fwr_out_of_memory();
        output->buffered = larger;
        output->buffered_size = at + size;
    }
    memcpy(output->buffered + at, data, size);
    return FWR_OK;
}

static int write_bytes(void *opaque, fwr_av_bytes data, int size) {
    fwr_avio_output *output = opaque;

    if (output->error.status != FWR_OK)
        return AVERROR(EIO);

    const fwr_status status =
        output->file ? fwr_outfile_write(output->file, output->position, data, (size_t)size)
                     : write_to_buffer(output, data, (size_t)size);
    if (status != FWR_OK)
        return fail(output, status);
    output->position += size;
    return size;
}

static int read_bytes(void *opaque, uint8_t *data, int capacity) {
    fwr_avio_output *output = opaque;
    const int size = (int)FWR_MIN(capacity, output->file->size - output->position);
    fwr_status status = FWR_OK;

    if (size <= 0)
        return AVERROR_EOF;
    if (output->read_zeros)
        memset(data, 0, (size_t)size);
    else
        status = fwr_outfile_read(output->file, output->position, data, (size_t)size);
    if (status != FWR_OK)
        return fail(output, status);
    output->position += size;
    return size;
}

static int64_t seek(void *opaque, int64_t offset, int whence) {
    fwr_avio_output *output = opaque;

    if (whence == AVSEEK_SIZE)
        return output->file ? output->file->size : output->position;
    if (whence != SEEK_SET)
        return AVERROR(EINVAL);
    return output->position = offset;
}

fwr_status fwr_avio_output_open(fwr_avio_output *output, bool writing, bool seekable) {
    const int size = writing ? WRITE_BUFFER : READ_BUFFER;
    uint8_t *buffer = av_malloc((size_t)size);

    if (buffer)
        output->io = avio_alloc_context(buffer, size, writing, output, writing ? NULL : read_bytes,
                                        writing ? write_bytes : NULL, seekable ? seek : NULL);
    if (output->io)
        return FWR_OK;
    av_free(buffer);
    return fwr_out_of_memory();
}

void fwr_avio_output_close(fwr_avio_output *output) {
    if (output->io)
        av_free(output->io->buffer);
    avio_context_free(&output->io);
    av_freep(&output->buffered);
}
