/* One stream waits for another, and the receiver is queued before the sender has ever run.
 *
 * Written with a kernel that spins on a flag, this hangs under lazy loading: the sender's first
 * launch has to load its code, and loading waits for the spinner. Here the receiver's launch is
 * parked on the host until the sender's stream signals, so the GPU never waits. */
#include <frameweir/frameweir.h>

#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    WORDS = 1 << 20,
    THREADS = 256,
    MESSAGES = 1000,
};

__global__ void send(unsigned *message, unsigned number) {
    message[blockIdx.x * THREADS + threadIdx.x] = number;
}

__global__ void receive(const unsigned *message, unsigned number, unsigned long long *matches) {
    const int count = __syncthreads_count(message[blockIdx.x * THREADS + threadIdx.x] == number);

    if (threadIdx.x == 0)
        atomicAdd(matches, count);
}

struct mailbox {
    unsigned *message;
    unsigned long long *matches;
    unsigned expected;
};

static fwr_status launch_receiver(void *user, void *stream, fwr_status status) {
    mailbox *box = (mailbox *)user;

    if (status != FWR_OK)
        return status;
    receive<<<WORDS / THREADS, THREADS, 0, (cudaStream_t)stream>>>(box->message, ++box->expected,
                                                                   box->matches);
    return cudaGetLastError() == cudaSuccess ? FWR_OK : FWR_ERR_DEVICE;
}

static void must(fwr_status status) {
    if (status == FWR_OK)
        return;
    fprintf(stderr, "signal: %s\n", fwr_last_error());
    exit(1);
}

static void must(cudaError_t error) {
    if (error == cudaSuccess)
        return;
    fprintf(stderr, "signal: %s\n", cudaGetErrorString(error));
    exit(1);
}

int main() {
    cudaStream_t sender, receiver;
    fwr_device *device;
    mailbox box = {};
    unsigned long long matches = 0;

    must(fwr_device_open(fwr_device_params(.kind = FWR_DEVICE_CUDA), &device));
    fwr_timeline *sent = fwr_timeline_create(device, fwr_timeline_params(.name = "sent"));
    fwr_timeline *received = fwr_timeline_create(device, fwr_timeline_params(.name = "received"));

    must(cudaStreamCreateWithFlags(&sender, cudaStreamNonBlocking));
    must(cudaStreamCreateWithFlags(&receiver, cudaStreamNonBlocking));
    must(cudaMalloc(&box.message, WORDS * sizeof *box.message));
    must(cudaMalloc(&box.matches, sizeof matches));
    must(cudaMemsetAsync(box.matches, 0, sizeof matches, receiver));

    for (unsigned number = 1; number <= MESSAGES; number++) {
        const fwr_point done = {received, number};

        /* The wait comes first, and blocks neither this thread nor the stream. */
        must(fwr_timeline_defer(sent, number,
                                fwr_defer_params(.launch = launch_receiver, .user = &box,
                                                 .stream = receiver, .timeout = FWR_SECONDS(10),
                                                 .signals = &done, .signal_count = 1)));

        send<<<WORDS / THREADS, THREADS, 0, sender>>>(box.message, number);
        must(fwr_timeline_signal_after(sent, number, sender));

        /* Not cudaStreamSynchronize(receiver): the launch may not be on that stream yet. */
        must(fwr_timeline_wait(received, number, NULL, FWR_SECONDS(10)));
    }

    must(cudaMemcpy(&matches, box.matches, sizeof matches, cudaMemcpyDeviceToHost));
    printf("%llu of %d messages arrived whole\n", matches / WORDS, MESSAGES);

    must(cudaFree(box.message));
    must(cudaFree(box.matches));
    must(fwr_timeline_destroy(sent));
    must(fwr_timeline_destroy(received));
    fwr_device_close(device);
    return matches == (unsigned long long)WORDS * MESSAGES ? 0 : 1;
}
