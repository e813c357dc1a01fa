/* A mock of libnvidia-encode.so.1 that encodes nothing, and checks every surface it is given.
 *
 * It reads a surface twice, on the stream that it was told to use: when the picture is submitted,
 * which is the earliest that the hardware may, and when its bitstream is locked, which is the
 * latest. It holds pictures back for B-frames and look-ahead, and gives them out in coding order.
 * Packets have real parameter sets and no real slices, so they can be muxed but not played. */
#include "nvenc_mock.h"

#include <cuda.h>
#include <ffnvcodec/nvEncodeAPI.h>

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

nvenc_mock_state nvenc_mock;

typedef struct surface {
    NV_ENC_REGISTER_RESOURCE shape;
    bool mapped, unread;
} surface;

typedef struct bitstream {
    surface *input;
    int number;         /* of the picture that was submitted with it */
    uint64_t submitted; /* that picture's timestamp */
    uint64_t coded;     /* that of the picture which it holds */
    NV_ENC_PIC_TYPE type;
    bool forced_idr, complete;
    uint8_t bytes[8];
} bitstream;

typedef struct session {
    CUcontext context;
    CUstream *stream;
    bool hevc, ended;
    int width, height, mini_gop_size, lookahead;
    int submitted, locked;
    bitstream *mini_gop[8]; /* pictures that wait for the one they refer to */
    int mini_gop_count;
    uint8_t *pixels;
} session;

static CUresult (*current_context)(CUcontext *);
static CUresult (*download)(void *, CUdeviceptr, size_t, CUstream);
static CUresult (*synchronize)(CUstream);

__attribute__((format(printf, 1, 2))) static void fault(const char *format, ...) {
    va_list args;

    va_start(args, format);
    if (nvenc_mock.faults++ == 0)
        vsnprintf(nvenc_mock.fault, sizeof nvenc_mock.fault, format, args);
    va_end(args);
}

static NVENCSTATUS open_session(NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS *params, void **handle) {
    if (nvenc_mock.no_encoder || params->deviceType != NV_ENC_DEVICE_TYPE_CUDA)
        return NV_ENC_ERR_UNSUPPORTED_DEVICE;
    if (nvenc_mock.session_error)
        return (NVENCSTATUS)nvenc_mock.session_error;

    session *self = *handle = calloc(1, sizeof *self);
    if (!self)
        return NV_ENC_ERR_OUT_OF_MEMORY;
    nvenc_mock.context = self->context = params->device;
    nvenc_mock.sessions++;
    return NV_ENC_SUCCESS;
}

static NVENCSTATUS destroy_session(void *handle) {
    session *self = handle;

    nvenc_mock.sessions--;
    free(self->pixels);
    free(self);
    return NV_ENC_SUCCESS;
}

static NVENCSTATUS count_codecs(void *handle, uint32_t *count) {
    (void)handle;
    *count = 2;
    return NV_ENC_SUCCESS;
}

static NVENCSTATUS list_codecs(void *handle, GUID *codecs, uint32_t capacity, uint32_t *count) {
    if (capacity < 2)
        return NV_ENC_ERR_INVALID_PARAM;
    codecs[0] = NV_ENC_CODEC_H264_GUID;
    codecs[1] = NV_ENC_CODEC_HEVC_GUID;
    return count_codecs(handle, count);
}

static bool is_hevc(const GUID *codec) {
    return memcmp(codec, &NV_ENC_CODEC_HEVC_GUID, sizeof *codec) == 0;
}

static NVENCSTATUS capability(void *handle, GUID codec, NV_ENC_CAPS_PARAM *params, int *value) {
    (void)handle;
    if (params->capsToQuery == NV_ENC_CAPS_WIDTH_MAX ||
        params->capsToQuery == NV_ENC_CAPS_HEIGHT_MAX)
        *value = is_hevc(&codec) ? 8192 : 4096;
    else if (params->capsToQuery == NV_ENC_CAPS_NUM_MAX_BFRAMES)
        *value = 4;
    else if (params->capsToQuery == NV_ENC_CAPS_SUPPORT_10BIT_ENCODE)
        *value = is_hevc(&codec);
    else
        *value = 1;
    return NV_ENC_SUCCESS;
}

static NVENCSTATUS preset(void *handle, GUID codec, GUID name, NV_ENC_TUNING_INFO tuning,
                          NV_ENC_PRESET_CONFIG *preset_config) {
    NV_ENC_CONFIG *config = &preset_config->presetCfg;

    (void)handle;
    (void)codec;
    (void)name;
    (void)tuning;
    config->gopLength = 250;
    config->frameIntervalP = 4;
    config->rcParams.rateControlMode = NV_ENC_PARAMS_RC_VBR;
    config->rcParams.enableLookahead = nvenc_mock.preset_lookahead > 0;
    config->rcParams.lookaheadDepth = (uint16_t)nvenc_mock.preset_lookahead;
    return NV_ENC_SUCCESS;
}

static NVENCSTATUS initialize(void *handle, NV_ENC_INITIALIZE_PARAMS *params) {
    const NV_ENC_RC_PARAMS *rate = &params->encodeConfig->rcParams;
    session *self = handle;

    self->hevc = is_hevc(&params->encodeGUID);
    self->width = (int)params->encodeWidth;
    self->height = (int)params->encodeHeight;
    self->mini_gop_size = params->encodeConfig->frameIntervalP;
    self->lookahead = rate->enableLookahead ? rate->lookaheadDepth : 0;
    nvenc_mock.constant_quality = rate->rateControlMode == NV_ENC_PARAMS_RC_CONSTQP;
    nvenc_mock.cbr_bitrate =
        rate->rateControlMode == NV_ENC_PARAMS_RC_CBR ? (int)rate->averageBitRate : 0;
    nvenc_mock.qp = nvenc_mock.constant_quality ? (int)rate->constQP.qpInterP : 0;
    nvenc_mock.target_quality = rate->targetQuality;
    nvenc_mock.average_bitrate = nvenc_mock.constant_quality ? 0 : (int)rate->averageBitRate;
    nvenc_mock.max_bitrate = (int)rate->maxBitRate;
    nvenc_mock.high_profile = memcmp(&params->encodeConfig->profileGUID,
                                     &NV_ENC_H264_PROFILE_HIGH_GUID, sizeof(GUID)) == 0;
    nvenc_mock.low_latency =
        params->tuningInfo == NV_ENC_TUNING_INFO_LOW_LATENCY && rate->zeroReorderDelay;
    return self->width % 2 || self->height % 2 ? NV_ENC_ERR_INVALID_PARAM : NV_ENC_SUCCESS;
}

static NVENCSTATUS set_streams(void *handle, NV_ENC_CUSTREAM_PTR input,
                               NV_ENC_CUSTREAM_PTR output) {
    session *self = handle;

    (void)output;
    self->stream = input;
    nvenc_mock.stream = *self->stream;
    return NV_ENC_SUCCESS;
}

static NVENCSTATUS parameter_sets(void *handle, NV_ENC_SEQUENCE_PARAM_PAYLOAD *payload) {
    static const char h264[] =
        "\0\0\0\1\x67\x64\x00\x0d\xac\xd9\x41\x41\xfb\x01\x10\x00\x00\x03\x00\x10\x00\x00\x03\x03"
        "\x20\xf1\x42\x99\x60"
        "\0\0\0\1\x68\xeb\xe3\xcb\x22\xc0";
    static const char hevc[] =
        "\0\0\0\1\x40\x01\x0c\x01\xff\xff\x01\x60\x00\x00\x03\x00\x90\x00\x00\x03\x00\x00\x03\x00"
        "\x3c\x95\x98\x09"
        "\0\0\0\1\x42\x01\x01\x01\x60\x00\x00\x03\x00\x90\x00\x00\x03\x00\x00\x03\x00\x3c\xa0\x0a"
        "\x08\x0f\x16\x59\x59\xa4\x93\x2b\xc0\x5a\x02\x00\x00\x03\x00\x02\x00\x00\x03\x00\x32\x10"
        "\0\0\0\1\x44\x01\xc1\x72\xb4\x62\x40";
    const session *self = handle;

    *payload->outSPSPPSPayloadSize = (self->hevc ? sizeof hevc : sizeof h264) - 1;
    memcpy(payload->spsppsBuffer, self->hevc ? hevc : h264, *payload->outSPSPPSPayloadSize);
    return NV_ENC_SUCCESS;
}

static NVENCSTATUS create_bitstream(void *handle, NV_ENC_CREATE_BITSTREAM_BUFFER *params) {
    (void)handle;
    params->bitstreamBuffer = calloc(1, sizeof(bitstream));
    return params->bitstreamBuffer ? NV_ENC_SUCCESS : NV_ENC_ERR_OUT_OF_MEMORY;
}

static NVENCSTATUS register_surface(void *handle, NV_ENC_REGISTER_RESOURCE *params) {
    const session *self = handle;

    if (params->resourceType != NV_ENC_INPUT_RESOURCE_TYPE_CUDADEVICEPTR || params->pitch % 4 ||
        (int)params->width != self->width || (int)params->height != self->height)
        return NV_ENC_ERR_INVALID_PARAM;

    surface *input = params->registeredResource = calloc(1, sizeof *input);
    if (!input)
        return NV_ENC_ERR_OUT_OF_MEMORY;
    input->shape = *params;
    nvenc_mock.registrations++;
    return NV_ENC_SUCCESS;
}

static NVENCSTATUS free_object(void *handle, void *object) {
    (void)handle;
    free(object);
    return NV_ENC_SUCCESS;
}

static NVENCSTATUS map_surface(void *handle, NV_ENC_MAP_INPUT_RESOURCE *params) {
    surface *input = params->mappedResource = params->registeredResource;

    (void)handle;
    input->mapped = true;
    params->mappedBufferFmt = input->shape.bufferFormat;
    return NV_ENC_SUCCESS;
}

static NVENCSTATUS unmap_surface(void *handle, NV_ENC_INPUT_PTR mapped) {
    const session *self = handle;
    surface *input = mapped;

    if (input->unread && !self->ended)
        fault("a surface was unmapped before it was read");
    input->mapped = false;
    return NV_ENC_SUCCESS;
}

/* The hardware finds every plane from the first one's address, the pitch and the height. */
static bool check_surface(session *self, const surface *input, int number, bool late) {
    const NV_ENC_BUFFER_FORMAT format = input->shape.bufferFormat;
    const int rows =
        format == NV_ENC_BUFFER_FORMAT_YUV444 ? 3 * self->height : 3 * self->height / 2;
    const int columns = format == NV_ENC_BUFFER_FORMAT_YUV420_10BIT ? 2 * self->width : self->width;
    const size_t pitch = input->shape.pitch;
    CUstream stream = self->stream ? *self->stream : NULL;
    CUcontext context = NULL;

    if (!self->pixels)
        self->pixels = malloc(pitch * (size_t)rows);
    if (!self->pixels || current_context(&context) || context != self->context ||
        download(self->pixels, (CUdeviceptr)input->shape.resourceToRegister, pitch * (size_t)rows,
                 stream) ||
        synchronize(stream)) {
        fault("picture %d is not device memory of the session's context", number);
        return false;
    }

    for (int row = 0; row < rows; row++) {
        for (int column = 0; column < columns; column++) {
            const int found = self->pixels[(size_t)row * pitch + (size_t)column];

            if (found == nvenc_mock_byte(number, row, column))
                continue;
            fault("picture %d %s: row %d, byte %d is %d", number,
                  late            ? "was reused before it was read"
                  : row || column ? "is incomplete"
                                  : "is out of order",
                  row, column, found);
            return false;
        }
    }
    return true;
}

/* The last picture of a mini-GOP is coded first, and the B-frames before it follow. */
static void close_mini_gop(session *self) {
    for (int i = 0; i < self->mini_gop_count; i++) {
        bitstream *out = self->mini_gop[i];

        out->coded = self->mini_gop[i ? i - 1 : self->mini_gop_count - 1]->submitted;
        out->type = i                                 ? NV_ENC_PIC_TYPE_B
                    : out->number && !out->forced_idr ? NV_ENC_PIC_TYPE_P
                                                      : NV_ENC_PIC_TYPE_IDR;
        out->complete = true;
    }
    self->mini_gop_count = 0;
}

static NVENCSTATUS encode_picture(void *handle, NV_ENC_PIC_PARAMS *params) {
    session *self = handle;
    surface *input = params->inputBuffer;
    bitstream *out = params->outputBitstream;

    if (params->encodePicFlags & NV_ENC_PIC_FLAG_EOS) {
        close_mini_gop(self);
        self->ended = true;
        return NV_ENC_SUCCESS;
    }
    if (self->submitted + 1 == nvenc_mock.fail_at)
        return NV_ENC_ERR_GENERIC;

    *out = (bitstream){.input = input,
                       .number = self->submitted++,
                       .submitted = params->inputTimeStamp,
                       .forced_idr = params->encodePicFlags & NV_ENC_PIC_FLAG_FORCEIDR};
    if (!input->mapped || input->unread)
        fault("picture %d came in a surface that is %s", out->number,
              input->mapped ? "still in use" : "not mapped");
    input->unread = true;
    check_surface(self, input, out->number, false);

    if (self->submitted - self->locked > nvenc_mock.max_held)
        nvenc_mock.max_held = self->submitted - self->locked;
    nvenc_mock.submitted++;

    self->mini_gop[self->mini_gop_count++] = out;
    if (out->number > 0 && self->mini_gop_count < self->mini_gop_size)
        return NV_ENC_ERR_NEED_MORE_INPUT;
    close_mini_gop(self);
    return self->submitted > self->lookahead ? NV_ENC_SUCCESS : NV_ENC_ERR_NEED_MORE_INPUT;
}

static NVENCSTATUS lock_bitstream(void *handle, NV_ENC_LOCK_BITSTREAM *params) {
    session *self = handle;
    bitstream *out = params->outputBitstream;

    if (!out->complete || out->number != self->locked++ ||
        (!self->ended && self->submitted <= out->number + self->lookahead)) {
        fault("the wait for picture %d would never end", out->number);
        return NV_ENC_ERR_INVALID_CALL;
    }
    nvenc_mock.verified += check_surface(self, out->input, out->number, true);
    out->input->unread = false;

    const bool key = out->type == NV_ENC_PIC_TYPE_IDR;
    const uint8_t header = self->hevc ? (key ? 0x26 : 0x02) : (key ? 0x65 : 0x41);
    memcpy(out->bytes, (uint8_t[]){0, 0, 0, 1, header, 0x01, 0xaf, 0x80}, sizeof out->bytes);
    params->bitstreamBufferPtr = out->bytes;
    params->bitstreamSizeInBytes = sizeof out->bytes;
    params->outputTimeStamp = out->coded;
    params->pictureType = out->type;
    params->frameAvgQP = 20;
    return NV_ENC_SUCCESS;
}

static NVENCSTATUS unlock_bitstream(void *handle, NV_ENC_OUTPUT_PTR buffer) {
    (void)handle;
    ((bitstream *)buffer)->complete = false;
    return NV_ENC_SUCCESS;
}

static const char *last_error(void *handle) {
    (void)handle;
    return "refused by the mock";
}

/* Admits every caller: only NvEncodeAPICreateInstance() learns which version the caller has. */
NVENCSTATUS NvEncodeAPIGetMaxSupportedVersion(uint32_t *version) {
    *version = UINT32_MAX;
    return NV_ENC_SUCCESS;
}

/* There are no calls for input buffers: frames that came by way of the host would crash the test.
 */
NVENCSTATUS NvEncodeAPICreateInstance(NV_ENCODE_API_FUNCTION_LIST *list) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);

    nvenc_mock.other_api = list->version != NV_ENCODE_API_FUNCTION_LIST_VER;
    if (!driver || nvenc_mock.other_api)
        return NV_ENC_ERR_INVALID_VERSION;
    *(void **)&current_context = dlsym(driver, "cuCtxGetCurrent");
    *(void **)&download = dlsym(driver, "cuMemcpyDtoHAsync_v2");
    *(void **)&synchronize = dlsym(driver, "cuStreamSynchronize");

    list->nvEncOpenEncodeSessionEx = open_session;
    list->nvEncDestroyEncoder = destroy_session;
    list->nvEncGetEncodeGUIDCount = count_codecs;
    list->nvEncGetEncodeGUIDs = list_codecs;
    list->nvEncGetEncodeCaps = capability;
    list->nvEncGetEncodePresetConfigEx = preset;
    list->nvEncInitializeEncoder = initialize;
    list->nvEncSetIOCudaStreams = set_streams;
    list->nvEncGetSequenceParams = parameter_sets;
    list->nvEncCreateBitstreamBuffer = create_bitstream;
    list->nvEncDestroyBitstreamBuffer = free_object;
    list->nvEncRegisterResource = register_surface;
    list->nvEncUnregisterResource = free_object;
    list->nvEncMapInputResource = map_surface;
    list->nvEncUnmapInputResource = unmap_surface;
    list->nvEncEncodePicture = encode_picture;
    list->nvEncLockBitstream = lock_bitstream;
    list->nvEncUnlockBitstream = unlock_bitstream;
    list->nvEncGetLastErrorString = last_error;
    return NV_ENC_SUCCESS;
}
