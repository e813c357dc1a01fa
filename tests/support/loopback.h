/* Sockets and streaming servers on this machine's loopback interface. */
#ifndef TESTS_SUPPORT_LOOPBACK_H
#define TESTS_SUPPORT_LOOPBACK_H

#include "support/test.h"

#include <stdio.h>

/* A socket of `type` that is bound to `*port`, or if that is 0 to a free one. The caller closes it.
 */
int loopback_bind(int type, int *port);

/* Starts an ffmpeg that waits for one sender of `scheme` ("rtmp" or "rtsp") on `*port`, which may
 * be 0, and remuxes the stream to `path`. Returns once it listens; pclose() waits for it to exit.
 */
FILE *loopback_serve(const char *scheme, int *port, const char *path);

#endif
