/* Looks through a CUDA graph for nodes that could make the card wait for the host. */
#include "base/os/dynlib.h"
#include "device/cuda/driver.h"
#include "stages/kernel/launcher.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Not in the headers of CUDA 12.0. Its body may hold only kernels, copies and fills. */
    CONDITIONAL_NODE = 13
};

static fwr_status vet_nodes(CUgraph graph, const char *whose);

static fwr_status refuse(const char *place, const char *what, const char *remedy) {
    return fwr_fail(FWR_ERR_USAGE, "%s is %s; %s", place, what, remedy);
}

static fwr_status refuse_host_node(CUgraphNode node, const char *place) {
    CUDA_HOST_NODE_PARAMS host = {0};
    char function[256];
    void *address;

    fwr_cuda.node_host(node, &host);
    memcpy(&address, &host.fn, sizeof address);
    fwr_name_of_code(address, function, sizeof function);
    return fwr_fail(FWR_ERR_USAGE,
                    "%s is a host node, which calls %s and makes the card wait for the host; do "
                    "that work in fwr_add_host_stage()",
                    place, function);
}

static fwr_status vet_memory_ops(CUgraphNode node, const char *place) {
    CUDA_BATCH_MEM_OP_NODE_PARAMS batch;

    FWR_TRY(
        fwr_cuda_check(fwr_cuda.node_memory_ops(node, &batch), "cuGraphBatchMemOpNodeGetParams"));
    for (unsigned i = 0; i < batch.count; i++) {
        const CUstreamBatchMemOpType type = batch.paramArray[i].operation;

        if (type == CU_STREAM_MEM_OP_WAIT_VALUE_32 || type == CU_STREAM_MEM_OP_WAIT_VALUE_64)
            return refuse(place, "a wait-value node, which could hold the card for ever",
                          "wait on the host before pushing the frame");
    }
    return FWR_OK;
}

static fwr_status vet_node(CUgraphNode node, const char *place) {
    CUgraphNodeType type;
    CUgraph child;
    char whose[512];

    FWR_TRY(fwr_cuda_check(fwr_cuda.node_type(node, &type), "cuGraphNodeGetType"));
    switch ((int)type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
    case CU_GRAPH_NODE_TYPE_MEMCPY:
    case CU_GRAPH_NODE_TYPE_MEMSET:
    case CU_GRAPH_NODE_TYPE_EMPTY:
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
    case CONDITIONAL_NODE:
        return FWR_OK;
    case CU_GRAPH_NODE_TYPE_GRAPH:
        FWR_TRY(fwr_cuda_check(fwr_cuda.node_child(node, &child), "cuGraphChildGraphNodeGetGraph"));
        snprintf(whose, sizeof whose, "the child graph in %.400s", place);
        return vet_nodes(child, whose);
    case CU_GRAPH_NODE_TYPE_HOST:
        return refuse_host_node(node, place);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        return vet_memory_ops(node, place);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        return refuse(place, "an event wait node, which could hold the card for ever",
                      "wait on the host before pushing the frame");
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
        return refuse(place, "a semaphore wait node, which could hold the card for ever",
                      "wait on the host before pushing the frame");
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return refuse(place, "a memory node, which allocates or frees for every frame",
                      "allocate beforehand, or use .scratch_size");
    default:
        return refuse(place, "of a kind that this release does not know to be safe",
                      "upgrade libframeweir, or launch the graph from a .launch function");
    }
}

static fwr_status vet_nodes(CUgraph graph, const char *whose) {
    size_t count = 0;

    FWR_TRY(fwr_cuda_check(fwr_cuda.graph_nodes(graph, NULL, &count), "cuGraphGetNodes"));
    if (count == 0)
        return FWR_OK;

    CUgraphNode *nodes = calloc(count, sizeof *nodes);
    if (!nodes)
        return fwr_out_of_memory();

    fwr_status status =
        fwr_cuda_check(fwr_cuda.graph_nodes(graph, nodes, &count), "cuGraphGetNodes");
    for (size_t i = 0; status == FWR_OK && i < count; i++) {
        char place[600];

        snprintf(place, sizeof place, "node %zu of %s", i, whose);
        status = vet_node(nodes[i], place);
    }
    free(nodes);
    return status;
}

fwr_status fwr_validate_cuda_graph(void *graph) {
    return vet_nodes(graph, "its graph");
}
