/* Gives protobuf-c an arena. It allocates for every nested message, of which an hour has millions,
 * and two bytes of a hostile message can make it ask for hundreds. */
#include "camera/protobuf.h"

#include "base/arith.h"

#include <stdlib.h>

#define MIN_ARENA_SIZE ((size_t)16 << 10)
#define MAX_ARENA_SIZE ((size_t)4 << 20)
#define EXPANSION 128 /* unpacked bytes for each packed one, at most */

static void *allocate(void *user, size_t size) {
    fwr_protobuf_arena *arena = user;

    if (size > arena->size - arena->used)
        return NULL;

    void *block = arena->memory + arena->used;
    arena->used += FWR_ROUND_UP(size, _Alignof(max_align_t));
    return block;
}

static void keep(void *user, void *block) {
    (void)user;
    (void)block;
}

const void *fwr_protobuf_unpack(fwr_protobuf_arena *arena, fwr_telemetry *t,
                                const ProtobufCMessageDescriptor *type, const uint8_t *data,
                                size_t size) {
    ProtobufCAllocator allocator = {allocate, keep, arena};
    const size_t wanted = FWR_MIN(MIN_ARENA_SIZE + EXPANSION * size, MAX_ARENA_SIZE);

    if (wanted > arena->size) {
        fwr_protobuf_arena_free(arena);
        arena->memory = malloc(wanted);
        if (!arena->memory) {
            t->out_of_memory = true;
            return NULL;
        }
        arena->size = wanted;
    }
    arena->used = 0;
    return protobuf_c_message_unpack(type, &allocator, size, data);
}

void fwr_protobuf_arena_free(fwr_protobuf_arena *arena) {
    free(arena->memory);
    *arena = (fwr_protobuf_arena){0};
}
