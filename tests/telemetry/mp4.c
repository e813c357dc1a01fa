/* Adds boxes and a metadata track to an MP4. FFmpeg's muxer writes neither `camm` nor `djmd`. */
#include "mp4.h"

#include "base/os/file.h"
#include "camera/byte_order.h"
#include "support/clip_cache.h"
#include "support/test.h"

const char *grey_video(int width, int height, int tracks) {
    return test_ffmpeg_output(
        test_text("grey-%dx%d-%d.mp4", width, height, tracks),
        test_text("-f lavfi -i color=gray:s=%dx%d:r=25:d=0.2 %s -c:v mpeg4 -metadata "
                  "creation_time=2027-01-01T12:00:00Z",
                  width, height, tracks == 2 ? "-map 0 -map 0" : ""));
}

const char *coloured_video(int number, const char *size, int frames, int tracks) {
    return test_ffmpeg_output(
        test_text("clip-%d-%s-%d-%d.mp4", number, size, frames, tracks),
        test_text("-f lavfi -i testsrc2=s=%s:r=25:d=%g,hue=h=%d -filter_complex '%s' -c:v mpeg4",
                  size, frames / 25.0, 70 * number,
                  tracks == 2 ? "split[a][b];[a]null;[b]negate" : "null"));
}

fwr_bytes read_bytes(const char *path) {
    fwr_bytes bytes = {0};

    assert_ok(fwr_file_read(path, (size_t)1 << 30, &bytes.data, &bytes.size));
    bytes.capacity = bytes.size + 1;
    return bytes;
}

void put_box(fwr_bytes *to, const char *type, fwr_bytes *body) {
    put_be(to, 8 + body->size, 4);
    fwr_bytes_add(to, type, 4);
    fwr_bytes_add(to, body->data, body->size);
    fwr_bytes_free(body);
}

void put_text_box(fwr_bytes *to, const char *type, const char *text) {
    fwr_bytes body = {0};

    fwr_bytes_add(&body, text, strlen(text));
    put_box(to, type, &body);
}

/* A box whose body is u32 numbers. */
static void put_words(fwr_bytes *to, const char *type, const uint64_t *words, size_t count) {
    fwr_bytes body = {0};

    for (size_t i = 0; i < count; i++)
        put_be(&body, words[i], 4);
    put_box(to, type, &body);
}

#define PUT_WORDS(to, type, ...) \
    put_words(to, type, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / 8)

/* The packets are one chunk, in an mdat box that is added to the file. */
static void put_track(fwr_bytes *file, fwr_bytes *movie, const mp4_parts *parts) {
    const uint64_t chunk = file->size + 8, type = fwr_read_be((const uint8_t *)parts->type, 4);
    fwr_bytes data = {0}, sizes = {0}, table = {0}, info = {0}, media = {0}, track = {0};
    uint64_t count = 0;

    for (size_t at = 0; at < parts->track.size; count++) {
        const size_t size = fwr_read_le((const uint8_t *)parts->track.data + at, 4);

        fwr_bytes_add(&data, parts->track.data + at + 4, size);
        put_be(&sizes, size, 4);
        at += 4 + size;
    }
    put_box(file, "mdat", &data);

    PUT_WORDS(&table, "stsd", 0, 1, 16, type, 0, 1);
    PUT_WORDS(&table, "stts", 0, 1, count, (uint64_t)parts->packet_ms);
    PUT_WORDS(&table, "stsc", 0, 1, 1, count, 1);
    put_be(&data, 0, 8);
    put_be(&data, count, 4);
    fwr_bytes_add(&data, sizes.data, sizes.size);
    fwr_bytes_free(&sizes);
    put_box(&table, "stsz", &data);
    PUT_WORDS(&table, "stco", 0, 1, chunk);
    put_box(&info, "stbl", &table);

    const uint64_t duration = count * (uint64_t)parts->packet_ms;
    PUT_WORDS(&media, "mdhd", 0, 0, 0, 1000, duration, 0);
    PUT_WORDS(&media, "hdlr", 0, 0, 0x6d657461 /* meta */, 0, 0, 0, 0);
    put_box(&media, "minf", &info);
    PUT_WORDS(&track, "tkhd", 3, 0, 0, 9, 0, duration, 0, 0, 0, 0, 1 << 16, 0, 0, 0, 1 << 16, 0, 0,
              0, 1 << 30, 0, 0);
    put_box(&track, "mdia", &media);
    put_box(movie, "trak", &track);
}

const char *write_mp4(const char *name, mp4_parts *parts) {
    fwr_bytes file = read_bytes(parts->video), movie = {0};
    const uint8_t *bytes = (const uint8_t *)file.data;
    size_t start = 0;

    while (memcmp(bytes + start + 4, "moov", 4) != 0)
        start += fwr_read_be(bytes + start, 4);

    /* Everything but FFmpeg's own udta. */
    for (size_t at = start + 8; at < file.size; at += fwr_read_be(bytes + at, 4)) {
        if (memcmp(bytes + at + 4, "udta", 4) != 0)
            fwr_bytes_add(&movie, bytes + at, fwr_read_be(bytes + at, 4));
    }
    file.size = start;
    if (parts->type)
        put_track(&file, &movie, parts);
    put_box(&movie, "udta", &parts->user_data);
    put_box(&file, "moov", &movie);
    fwr_bytes_add(&file, parts->trailer.data, parts->trailer.size);

    const char *path = test_write(name, file.data, file.size);
    fwr_bytes_free(&parts->track);
    fwr_bytes_free(&parts->trailer);
    fwr_bytes_free(&file);
    return path;
}
