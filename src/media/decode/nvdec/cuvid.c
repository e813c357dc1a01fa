/* Opens libnvcuvid at run time. */
#include "media/decode/nvdec/cuvid.h"

#include "base/arith.h"
#include "base/os/dynlib.h"
#include "base/os/thread.h"

#include <string.h>

static fwr_cuvid table;
static bool complete;

static void load(void) {
    const struct {
        const char *name;
        void *entry;
    } functions[] = {{"cuvidGetDecoderCaps", &table.get_caps},
                     {"cuvidCreateDecoder", &table.create},
                     {"cuvidReconfigureDecoder", &table.reconfigure},
                     {"cuvidDestroyDecoder", &table.destroy},
                     {"cuvidDecodePicture", &table.decode},
                     {"cuvidGetDecodeStatus", &table.get_status},
                     {"cuvidMapVideoFrame64", &table.map},
                     {"cuvidUnmapVideoFrame64", &table.unmap},
                     {"cuvidCreateVideoParser", &table.create_parser},
                     {"cuvidParseVideoData", &table.parse},
                     {"cuvidDestroyVideoParser", &table.destroy_parser}};
    void *library = fwr_dynlib_open("libnvcuvid.so.1");

    complete = library != NULL;
    for (int i = 0; complete && i < FWR_COUNT(functions); i++) {
        void *symbol = fwr_dynlib_symbol(library, functions[i].name);

        memcpy(functions[i].entry, &symbol, sizeof symbol);
        complete = symbol != NULL;
    }
}

const fwr_cuvid *fwr_cuvid_load(void) {
    static fwr_once once = FWR_ONCE_INIT;

    fwr_call_once(&once, load);
    return complete ? &table : NULL;
}
