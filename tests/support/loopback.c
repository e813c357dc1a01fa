/* Binds sockets and starts servers. */
#include "support/loopback.h"

#include "base/os/clock.h"

#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

int loopback_bind(int type, int *port) {
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)*port),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    const int fd = socket(AF_INET, type | SOCK_CLOEXEC, 0);

    assert_true(fd >= 0);
    if (type == SOCK_STREAM)
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    assert_int_equal(bind(fd, (struct sockaddr *)&address, size), 0);
    assert_int_equal(getsockname(fd, (struct sockaddr *)&address, &size), 0);
    *port = ntohs(address.sin_port);
    return fd;
}

/* Connecting to find out would use up the server's one client. */
static bool is_listening(int port) {
    return test_run("grep -q '0100007F:%04X 00000000:0000 0A' /proc/net/tcp", port).status == 0;
}

FILE *loopback_serve(const char *scheme, int *port, const char *path) {
    close(loopback_bind(SOCK_STREAM, port));

    /* FFmpeg 7 marks no packet of AAC from RTSP as a keyframe, and would wait for one. */
    FILE *server = popen(test_text("exec timeout -s KILL 100 ffmpeg -nostdin -v fatal %s "
                                   "-i %s://127.0.0.1:%d/live/key -c copy -copyinkf:a '%s'",
                                   strcmp(scheme, "rtsp") ? "-listen 1" : "-listen_timeout 100",
                                   scheme, *port, path),
                         "re");
    assert_non_null(server);
    for (const int64_t deadline = fwr_deadline(FWR_SECONDS(60)); !is_listening(*port);) {
        assert_true(fwr_now() < deadline);
        fwr_sleep(FWR_MS(20));
    }
    return server;
}
