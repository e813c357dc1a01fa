/* Walks a graph's nodes as it is instantiated. */
#include "graphs.h"

#include "hash_table.h"
#include "host_function.h"
#include "kernels.h"

#include <stdlib.h>

enum {
    KERNEL_SHIFT = 16
};

typedef struct summary {
    uint64_t number;
    uint32_t kernel;
    uint16_t traits;
} summary;

static hash_table summaries; /* by handle: the traits and the kernel */

static void walk(CUgraph graph, summary *s);

uint64_t graphs_wait_address(const CUstreamBatchMemOpParams *operations, unsigned count) {
    for (unsigned i = 0; operations && i < count; i++)
        if (operations[i].operation == CU_STREAM_MEM_OP_WAIT_VALUE_32 ||
            operations[i].operation == CU_STREAM_MEM_OP_WAIT_VALUE_64)
            return operations[i].waitValue.address;
    return 0;
}

static void visit_kernel(CUgraphNode node, summary *s) {
    CUDA_KERNEL_NODE_PARAMS params = {0};
    const char *name = driver.cuGraphKernelNodeGetParams_v2(node, &params) == CUDA_SUCCESS
                           ? kernels_name(params.func, params.kern)
                           : "";
    const uint16_t traits = kernels_poll_traits(name);

    if (traits & ~s->traits && !(s->traits & TRAIT_POLLS))
        s->kernel = probe_intern(name);
    s->traits |= traits;
}

static void visit(CUgraphNode node, summary *s) {
    CUgraphNodeType type;
    CUDA_HOST_NODE_PARAMS host;
    CUDA_BATCH_MEM_OP_NODE_PARAMS batch;
    CUgraph child;

    if (driver.cuGraphNodeGetType(node, &type) != CUDA_SUCCESS)
        return;
    if (type == CU_GRAPH_NODE_TYPE_KERNEL)
        visit_kernel(node, s);
    if (type == CU_GRAPH_NODE_TYPE_HOST &&
        driver.cuGraphHostNodeGetParams(node, &host) == CUDA_SUCCESS) {
        s->traits |= TRAIT_HAS_HOST_NODE;
        host_set_graph(&host, s->number);
    }
    if (type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP &&
        driver.cuGraphBatchMemOpNodeGetParams(node, &batch) == CUDA_SUCCESS &&
        graphs_wait_address(batch.paramArray, batch.count))
        s->traits |= TRAIT_HAS_WAIT_VALUE;
    if (type == CU_GRAPH_NODE_TYPE_GRAPH &&
        driver.cuGraphChildGraphNodeGetGraph(node, &child) == CUDA_SUCCESS)
        walk(child, s);
}

static void walk(CUgraph graph, summary *s) {
    size_t count = 0;

    if (driver.cuGraphGetNodes(graph, NULL, &count) != CUDA_SUCCESS || !count)
        return;

    CUgraphNode *nodes = calloc(count, sizeof *nodes);
    if (nodes && driver.cuGraphGetNodes(graph, nodes, &count) == CUDA_SUCCESS)
        for (size_t i = 0; i < count; i++)
            visit(nodes[i], s);
    free(nodes);
}

void graphs_summarize(CUgraphExec executable, CUgraph graph) {
    summary s = {.number = (uint64_t)executable};

    walk(graph, &s);
    driver_lock();
    hash_table_set(&summaries, s.number, s.traits | (uint64_t)s.kernel << KERNEL_SHIFT);
    driver_unlock();
}

void graphs_describe(CUgraphExec executable, trace_call *call) {
    driver_lock();
    const uint64_t found = hash_table_get(&summaries, (uint64_t)executable);
    driver_unlock();

    call->object = (uint64_t)executable;
    call->traits |= (uint16_t)found;
    call->kernel = (uint32_t)(found >> KERNEL_SHIFT);
}
