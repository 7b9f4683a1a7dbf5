#include "inject/client.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "inject/channel.h"
#include "inject/images.h"
#include "inject/memory.h"
#include "inject/tensormaps.h"

// The kernel of each step that was offered; NULL for other steps.
typedef LIST(CUfunction) Functions;

static int connection = -1;

static void disconnect(void)
{
    if (connection >= 0)
        close(connection);
    connection = -1;
}

bool client_connect(void)
{
    const char *name = getenv(CAPTURE_SOCKET_VARIABLE);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!name || strlen(name) + 1 >= sizeof address.sun_path)
        return false;
    memcpy(address.sun_path + 1, name, strlen(name) + 1);
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name));
    connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection >= 0 && connect(connection, (struct sockaddr *)&address, size) != 0)
        disconnect();
    // A forked child cannot use CUDA, and would keep ptxrun from noticing its parent's end.
    pthread_atfork(NULL, NULL, disconnect);
    return connection >= 0;
}

void client_announce(const Text *why_not)
{
    channel_send(connection, PACKET_ATTACHED, why_not->bytes, why_not->length);
}

static CUfunction requested_function(const Functions *functions, const Text *request)
{
    uint32_t step = 0;
    memcpy(&step, request->bytes, sizeof step);
    return step < functions->count ? functions->items[step] : NULL;
}

static void find_variable(CUfunction function, const char *name, Text *answer)
{
    CUmodule module = NULL;
    CUdeviceptr address = 0;
    size_t size = 0;
    if (cuda.cuFuncGetModule(&module, function) == CUDA_SUCCESS &&
        cuda.cuModuleGetGlobal(&address, &size, module, name) == CUDA_SUCCESS)
        text_append(answer, (const char *)&(ByteRange){address, size}, sizeof(ByteRange));
}

static void answer_request(PacketKind kind, const Text *request, const Functions *functions,
                           Text *answer)
{
    const void *body = request->bytes;
    if (kind == REQUEST_SETTLE) {
        Settled settled = gpu_settle(*(const double *)body);
        text_append(answer, (const char *)&settled, sizeof settled);
    } else if (kind == REQUEST_IMAGE) {
        const LoadedImage *image = image_of_function(requested_function(functions, request));
        if (image)
            image_read(image, answer);
    } else if (kind == REQUEST_VARIABLE) {
        find_variable(requested_function(functions, request), request->bytes + sizeof(uint32_t),
                      answer);
    } else if (kind == REQUEST_ALLOCATIONS) {
        allocations_find(body, request->length / sizeof(uint64_t), answer);
    } else if (kind == REQUEST_READ) {
        read_device(*(const ByteRange *)body, answer);
    } else if (kind == REQUEST_READ_HOST) {
        read_host(*(const ByteRange *)body, answer);
    } else if (kind == REQUEST_TENSOR_MAP) {
        const TensorMapRecord *record = tensor_maps_find(body);
        if (record)
            text_append(answer, (const char *)record, sizeof *record);
    } else if (kind == REQUEST_ENVIRONMENT && getenv(body)) {
        text_add(answer, getenv(body));
    }
}

static Decision converse(PacketKind opening, const void *bytes, size_t size,
                         const Functions *functions)
{
    Decision decision = {.is_finished = true, .interest = INTEREST_NONE};
    Text request = {0};
    Text answer = {0};
    PacketKind kind = opening;
    bool is_open = channel_send(connection, opening, bytes, size);
    while (is_open && channel_receive(connection, &kind, &request)) {
        if (kind == PACKET_DECISION) {
            memcpy(&decision, request.bytes, sizeof decision);
            break;
        }
        text_truncate(&answer, 0);
        answer_request(kind, &request, functions, &answer);
        is_open = channel_send(connection, PACKET_ANSWER, answer.bytes, answer.length);
    }
    text_free(&request);
    text_free(&answer);
    return decision;
}

static void describe_context(Offer *offer)
{
    CUdevice device = 0;
    int major = 0;
    int minor = 0;
    cuda.cuCtxGetDevice(&device);
    cuda.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    cuda.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    offer->arch = (uint32_t)(10 * major + minor);
    cuda.cuCtxGetLimit(&offer->stack_limit, CU_LIMIT_STACK_SIZE);
    cuda.cuCtxGetLimit(&offer->heap_limit, CU_LIMIT_MALLOC_HEAP_SIZE);
}

Decision client_offer(Offer offer, const Work *steps, size_t count)
{
    Arena arena = {0};
    Functions functions = {0};
    Text message = {0};
    if (!offer.during_stream_capture)
        describe_context(&offer);
    for (size_t i = 0; i < count; i++)
        offer.step_count += !steps[i].is_disabled;
    text_append(&message, (const char *)&offer, sizeof offer);
    for (size_t i = 0; i < count; i++) {
        if (steps[i].is_disabled)
            continue;
        *LIST_ADD(&arena, &functions) = steps[i].function;
        work_describe(&steps[i], &message);
    }
    Decision decision = converse(PACKET_OFFER, message.bytes, message.length, &functions);
    text_free(&message);
    arena_free(&arena);
    return decision;
}

Decision client_report(Settled outcome)
{
    return converse(PACKET_OUTCOME, &outcome, sizeof outcome, &(Functions){0});
}
