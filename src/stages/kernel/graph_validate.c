/* Walks a CUDA graph for nodes that could make the GPU wait for the host, or that allocate. */
#include "stages/kernel/graph_validate.h"

#include "base/os/dynlib.h"
#include "device/cuda/driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Not in the headers of CUDA 12.0. Its body may hold only kernels, copies and fills. */
    CONDITIONAL_NODE = 13
};

static fwr_status validate_nodes(CUgraph graph, const char *graph_name);

static fwr_status refuse(const char *location, const char *what, const char *remedy) {
    return fwr_fail(FWR_ERR_USAGE, "%s is %s; %s", location, what, remedy);
}

static fwr_status refuse_host_node(CUgraphNode node, const char *location) {
    CUDA_HOST_NODE_PARAMS host = {0};
    char function[256];
    void *address;

    fwr_cuda.node_host(node, &host);
    memcpy(&address, &host.fn, sizeof address);
    fwr_symbolize(address, function, sizeof function);
    return fwr_fail(FWR_ERR_USAGE,
                    "%s is a host node, which calls %s and makes the GPU wait for the host; do "
                    "that work in fwr_add_host_stage()",
                    location, function);
}

static fwr_status validate_memory_ops(CUgraphNode node, const char *location) {
    CUDA_BATCH_MEM_OP_NODE_PARAMS batch;

    FWR_TRY(
        fwr_cuda_check(fwr_cuda.node_memory_ops(node, &batch), "cuGraphBatchMemOpNodeGetParams"));
    for (unsigned i = 0; i < batch.count; i++) {
        const CUstreamBatchMemOpType type = batch.paramArray[i].operation;

        if (type == CU_STREAM_MEM_OP_WAIT_VALUE_32 || type == CU_STREAM_MEM_OP_WAIT_VALUE_64)
            return refuse(location, "a wait-value node, which could block the GPU for ever",
                          "wait on the host before pushing the frame");
    }
    return FWR_OK;
}

static fwr_status validate_node(CUgraphNode node, const char *location) {
    CUgraphNodeType type;
    CUgraph child;
    char graph_name[512];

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
        snprintf(graph_name, sizeof graph_name, "the child graph in %.400s", location);
        return validate_nodes(child, graph_name);
    case CU_GRAPH_NODE_TYPE_HOST:
        return refuse_host_node(node, location);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        return validate_memory_ops(node, location);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        return refuse(location, "an event wait node, which could block the GPU for ever",
                      "wait on the host before pushing the frame");
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
        return refuse(location, "a semaphore wait node, which could block the GPU for ever",
                      "wait on the host before pushing the frame");
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return refuse(location, "a memory node, which allocates or frees for every frame",
                      "allocate beforehand, or use .scratch_size");
    default:
        return refuse(location, "of a kind that this release does not know to be safe",
                      "upgrade libframeweir, or launch the graph from a .launch function");
    }
}

static fwr_status validate_nodes(CUgraph graph, const char *graph_name) {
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
        char location[600];

        snprintf(location, sizeof location, "node %zu of %s", i, graph_name);
        status = validate_node(nodes[i], location);
    }
    free(nodes);
    return status;
}

fwr_status fwr_validate_cuda_graph(void *graph) {
    return validate_nodes(graph, "its graph");
}
