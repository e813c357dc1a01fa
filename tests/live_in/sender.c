/* Sends a short clip in a loop, in real time. */
#include "sender.h"

#include "base/os/clock.h"
#include "media/ffmpeg/compat.h"
#include "support/loopback.h"
#include "sync/numbered_clips.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/stat.h>
#include <unistd.h>

/* FFmpeg cancels the thread that fills its UDP buffer, which ThreadSanitizer cannot follow. */
#ifdef __SANITIZE_THREAD__
#define UDP_QUERY "?fifo_size=0"
#else
#define UDP_QUERY ""
#endif

enum {
    MAX_SENDERS = 32,
    DATAGRAM = 7 * 188,
    PADDING = 1500, /* bytes of H.264 filler data in each frame, as FFmpeg's probes wait for some
                       kilobytes */
};

static AVPacket *frames[SENDER_CYCLE];
static sender senders[MAX_SENDERS];
static int sender_count;

static void load_frames(void) {
    const char *path = numbered_clip_make(&(numbered_clip){
        "sender.h264",
        SENDER_CYCLE,
        {SENDER_RATE, 1},
        .arguments = "-c:v libx264 -preset veryfast -qp 4 -g 5 -bf 0 -sc_threshold 0"});
    AVFormatContext *file = NULL;

    assert_int_equal(avformat_open_input(&file, path, NULL, NULL), 0);
    for (int i = 0; i < SENDER_CYCLE; i++) {
        AVPacket *frame = frames[i] = av_packet_alloc();

        assert_int_equal(av_read_frame(file, frame), 0);
        assert_int_equal(av_grow_packet(frame, PADDING), 0);

        uint8_t *filler = frame->data + frame->size - PADDING;
        memset(filler, 0xff, PADDING);
        filler[0] = filler[1] = 0;
        filler[2] = 1;
        filler[3] = 12;
        filler[PADDING - 1] = 0x80;
    }
    avformat_close_input(&file);
}

static int write_bytes(void *opaque, fwr_av_bytes bytes, int size) {
    const sender *s = opaque;

    /* As with a real camera, what does not fit in the socket buffer is lost. */
    return write(s->peer, bytes, (size_t)size) < 0 && errno == EPIPE ? AVERROR(EPIPE) : size;
}

static void open_muxer(sender *s) {
    avformat_alloc_output_context2(&s->muxer, NULL, "mpegts", NULL);

    AVStream *stream = avformat_new_stream(s->muxer, NULL);
    *stream->codecpar = (AVCodecParameters){
        .codec_type = AVMEDIA_TYPE_VIDEO, .codec_id = AV_CODEC_ID_H264, .width = 64, .height = 64};
    s->muxer->pb = avio_alloc_context(av_malloc(DATAGRAM), DATAGRAM, 1, s, NULL, write_bytes, NULL);
    s->muxer->flush_packets = 1;
    s->playing = avformat_write_header(s->muxer, NULL) >= 0;
}

static void disconnect(sender *s) {
    if (s->muxer) {
        av_freep(&s->muxer->pb->buffer);
        avio_context_free(&s->muxer->pb);
    }
    avformat_free_context(s->muxer);
    if (s->peer >= 0)
        close(s->peer);
    s->muxer = NULL;
    s->peer = -1;
    s->playing = false;
}

static int find_peer(const sender *s) {
    const struct sockaddr_in to = {.sin_family = AF_INET,
                                   .sin_port = htons((uint16_t)s->port),
                                   .sin_addr = {htonl(INADDR_LOOPBACK)}};

    if (s->kind == SENDER_PIPE)
        return open(s->url, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    if (s->kind != SENDER_UDP)
        return accept4(s->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

    const int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && connect(fd, (const struct sockaddr *)&to, sizeof to) != 0)
        abort();
    return fd;
}

/* Each connection's timestamps restart, and a new client takes over from the last. */
static void accept_peer(sender *s, int number) {
    const int peer = s->peer < 0 || s->listener >= 0 ? find_peer(s) : -1;

    if (peer < 0)
        return;
    disconnect(s);
    s->peer = peer;
    s->first = number;
    s->connections++;
    setsockopt(peer, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (s->kind != SENDER_RTSP)
        open_muxer(s);
}

static void send_frame(sender *s, int number) {
    if (s->kind == SENDER_RTSP) {
        rtsp_send(s, frames[number % SENDER_CYCLE], number);
        return;
    }

    AVPacket *packet = av_packet_clone(frames[number % SENDER_CYCLE]);
    packet->pts = packet->dts = (int64_t)(number - s->first) * 90000 / SENDER_RATE;
    packet->duration = 90000 / SENDER_RATE;
    if (av_write_frame(s->muxer, packet) < 0)
        disconnect(s);
    av_packet_free(&packet);
}

static void *capture(void *argument) {
    sender *s = argument;
    const int64_t began = fwr_now();

    for (int number = 0; !s->ending; s->captured = ++number) {
        const int64_t wait = began + FWR_SECONDS(number) / SENDER_RATE - fwr_now();

        if (wait > 0)
            fwr_sleep(wait);
        accept_peer(s, number);
        if (s->disconnected)
            disconnect(s);
        if (s->kind == SENDER_RTSP && s->peer >= 0 && !s->silent)
            rtsp_answer(s);
        if (s->playing && !s->silent)
            send_frame(s, number);
    }
    disconnect(s);
    return NULL;
}

sender *sender_start(sender_kind kind) {
    static const char *const forms[] = {"rtsp://" SENDER_LOGIN "@", "udp://", "tcp://"};

    if (!frames[0])
        load_frames();
    assert_true(sender_count < MAX_SENDERS);

    sender *s = &senders[sender_count++];
    *s = (sender){.kind = kind, .listener = -1, .peer = -1};
    if (kind == SENDER_PIPE) {
        s->url = test_scratch(test_text("pipe%d", sender_count));
        assert_int_equal(mkfifo(s->url, 0600), 0);
    } else if (kind == SENDER_UDP) {
        close(loopback_bind(SOCK_DGRAM, &s->port));
    } else {
        s->listener = loopback_bind(SOCK_STREAM | SOCK_NONBLOCK, &s->port);
        assert_int_equal(listen(s->listener, 8), 0);
    }
    if (kind != SENDER_PIPE)
        s->url = test_text("%s127.0.0.1:%d", forms[kind], s->port);
    if (kind == SENDER_RTSP || kind == SENDER_UDP)
        s->url =
            test_text("%s%s", s->url, kind == SENDER_RTSP ? "/main?token=tellnobody" : UDP_QUERY);
    assert_ok(fwr_thread_start(&s->thread, "sender", capture, s));
    return s;
}

void sender_end(sender *s) {
    if (atomic_exchange(&s->ending, true))
        return;
    fwr_thread_join(&s->thread);
    if (s->listener >= 0)
        close(s->listener);
}

int sender_end_all(void **state) {
    (void)state;
    for (int i = 0; i < sender_count; i++)
        sender_end(&senders[i]);
    return 0;
}

void sender_wait(sender *s, int count) {
    for (const int until = s->captured + count; s->captured < until;)
        fwr_sleep(FWR_MS(5));
}
