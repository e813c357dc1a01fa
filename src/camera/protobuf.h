/* Unpacks protobuf messages under a cap on memory. */
#ifndef FWR_CAMERA_PROTOBUF_H
#define FWR_CAMERA_PROTOBUF_H

#include "camera/telemetry.h"

#include <protobuf-c/protobuf-c.h>

/* Holds one message at a time. Starts zeroed. */
typedef struct fwr_protobuf_arena {
    char *memory;
    size_t size, used;
} fwr_protobuf_arena;

/* The message lasts until the arena's next. NULL if it is malformed or too large, or if memory ran
 * out, which `t` then records. */
const void *fwr_protobuf_unpack(fwr_protobuf_arena *arena, fwr_telemetry *t,
                                const ProtobufCMessageDescriptor *type, const uint8_t *data,
                                size_t size);

void fwr_protobuf_arena_free(fwr_protobuf_arena *arena);

#endif
