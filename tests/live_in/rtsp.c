/* As much of an RTSP server as a client needs: RFC 2326, with RTP inside the connection. */
#include "sender.h"

#include <libavutil/base64.h>
#include <libavutil/intreadwrite.h>

#include <stdio.h>
#include <sys/socket.h>

enum {
    HEADERS = 4 + 12, /* the interleaving's and RTP's */
    H264 = 96,
    SAMPLES = 8000 / SENDER_RATE,
};

static const char description[] = "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=test\r\nt=0 0\r\n"
                                  "m=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"
                                  "a=control:video\r\n"
                                  "m=audio 0 RTP/AVP 0\r\na=control:audio\r\n";

static bool has_method(const char *request, const char *method) {
    return strncmp(request, method, strlen(method)) == 0;
}

void rtsp_answer(sender *s) {
    char request[2048] = "", login[64], fields[256] = "", answer[1024];
    const char *body = "", *result = "200 OK";

    if (recv(s->peer, request, sizeof request - 1, 0) <= 0 || !strstr(request, "CSeq:"))
        return;
    av_base64_encode(login, sizeof login, (const uint8_t *)SENDER_LOGIN, sizeof SENDER_LOGIN - 1);

    if (!has_method(request, "OPTIONS") && !strstr(request, login)) {
        result = "401 Unauthorized";
        snprintf(fields, sizeof fields, "WWW-Authenticate: Basic realm=\"test\"\r\n");
    } else if (has_method(request, "DESCRIBE")) {
        body = description;
    } else if (has_method(request, "SETUP")) {
        snprintf(fields, sizeof fields, "Session: 1\r\nTransport: RTP/AVP/TCP;interleaved=%s\r\n",
                 strstr(request, "/audio") ? "2-3" : "0-1");
    }
    s->playing |= has_method(request, "PLAY");

    const int size = snprintf(answer, sizeof answer,
                              "RTSP/1.0 %s\r\nCSeq: %ld\r\n%sContent-Length: %zu\r\n\r\n%s", result,
                              strtol(strstr(request, "CSeq:") + strlen("CSeq:"), NULL, 10), fields,
                              strlen(body), body);
    send(s->peer, answer, (size_t)size, MSG_NOSIGNAL);
}

static void send_rtp(sender *s, int track, bool last, int timestamp, const uint8_t *data,
                     size_t size) {
    uint8_t packet[HEADERS + 8192] = {'$', (uint8_t)(2 * track), [4] = 0x80};

    AV_WB16(packet + 2, size + HEADERS - 4);
    packet[5] = (uint8_t)((track ? 0 : H264) | last << 7);
    s->count[track]++;
    AV_WB16(packet + 6, s->count[track]);
    AV_WB32(packet + 8, timestamp);
    AV_WB32(packet + 12, track + 1);
    memcpy(packet + HEADERS, data, size);
    send(s->peer, packet, HEADERS + size, MSG_NOSIGNAL);
}

void rtsp_send(sender *s, const AVPacket *frame, int number) {
    const uint8_t *end = frame->data + frame->size;
    uint8_t audio[SAMPLES];

    for (const uint8_t *unit = memmem(frame->data, (size_t)frame->size, "\0\0\1", 3); unit;) {
        const uint8_t *next = memmem(unit + 3, (size_t)(end - unit - 3), "\0\0\1", 3);

        send_rtp(s, 0, !next, (number - s->first) * (90000 / SENDER_RATE), unit + 3,
                 (size_t)((next ? next : end) - unit - 3));
        unit = next;
    }
    for (int i = 0; i < SAMPLES; i++)
        audio[i] = i % 16 < 8 ? 0x30 : 0xb0;
    send_rtp(s, 1, false, (number - s->first) * SAMPLES, audio, sizeof audio);
}
