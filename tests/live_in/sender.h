/* A mock camera on this machine's loopback interface, which a test can silence and cut off.
 *
 * It captures without pause, with or without a client. Each frame is one grey, which gives its
 * number modulo SENDER_CYCLE; see sync/numbered_clips.h. */
#ifndef TESTS_LIVE_IN_SENDER_H
#define TESTS_LIVE_IN_SENDER_H

#include "base/os/thread.h"
#include "support/test.h"

#include <libavformat/avformat.h>

#include <stdatomic.h>

#define SENDER_RATE 50
#define SENDER_CYCLE 100
#define SENDER_LOGIN "ann:opensesame"

typedef enum sender_kind {
    SENDER_RTSP, /* asks for SENDER_LOGIN, and sends audio too */
    SENDER_UDP,
    SENDER_TCP,
    SENDER_PIPE,
} sender_kind;

typedef struct sender {
    const char *url;
    sender_kind kind;

    atomic_int captured;      /* frames so far */
    atomic_int connections;   /* connections so far */
    atomic_bool silent;       /* it keeps the connection, and sends nothing */
    atomic_bool disconnected; /* it closes each connection */

    atomic_bool ending;
    bool playing;
    fwr_thread thread;
    AVFormatContext *muxer;
    int port, listener, peer;
    int first;         /* the frame whose timestamp is zero on this connection */
    uint16_t count[2]; /* of RTP packets */
} sender;

/* The sender lasts until the program ends. */
sender *sender_start(sender_kind kind);
void sender_end(sender *s);

/* For a test's teardown. */
int sender_end_all(void **state);

/* Waits until it has captured this many more frames. */
void sender_wait(sender *s, int frames);

/* rtsp.c: answers a request if one is waiting, and sends a frame with its audio. */
void rtsp_answer(sender *s);
void rtsp_send(sender *s, const AVPacket *frame, int number);

#endif
