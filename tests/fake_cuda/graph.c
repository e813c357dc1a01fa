/* The fake driver's graphs. Nodes run in the order in which they were added, which honours any
 * dependencies, since a node can only name earlier ones. */
#include "fake.h"

#include <stdlib.h>

struct CUgraphNode_st {
    CUgraphNode next;
    CUgraphNodeType type;
    CUgraph child;
    const void *original; /* the node that this is a copy of */
    CUhostFn host;
    fake_work work;
};

struct CUgraph_st {
    fake_object object;
    CUgraphNode first;
};

struct CUgraphExec_st {
    fake_object object;
    CUgraph graph; /* its own copy */
};

static void *allocate(size_t size) {
    void *block = calloc(1, size);

    if (!block)
        fake_abort("out of host memory");
    return block;
}

CUgraph fake_graph_create(void) {
    return fake_create(FAKE_GRAPH, sizeof(struct CUgraph_st));
}

CUgraphNode fake_graph_add(CUgraph graph, CUgraphNodeType type, const fake_work *work) {
    CUgraphNode *link = &graph->first;

    while (*link)
        link = &(*link)->next;
    *link = allocate(sizeof **link);
    (*link)->type = type;
    if (work)
        (*link)->work = *work;
    return *link;
}

/* The copy is on no list. */
static CUgraph copy_graph(CUgraph from) {
    CUgraph to = allocate(sizeof *to);

    for (CUgraphNode node = from->first; node; node = node->next) {
        CUgraphNode copy = fake_graph_add(to, node->type, &node->work);

        copy->child = node->child ? copy_graph(node->child) : NULL;
        copy->original = node;
        copy->host = node->host;
    }
    return to;
}

static void free_graph(CUgraph graph) {
    for (CUgraphNode node = graph->first, next; node; node = next) {
        next = node->next;
        if (node->child)
            free_graph(node->child);
        free(node);
    }
    free(graph);
}

CUresult cuGraphCreate(CUgraph *graph, unsigned flags) {
    FAKE_LOCKED();
    (void)flags;
    *graph = fake_graph_create();
    return *graph ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuGraphDestroy(CUgraph graph) {
    FAKE_LOCKED();
    fake_unregister(FAKE_GRAPH, graph, __func__);
    free_graph(graph);
    return CUDA_SUCCESS;
}

static CUgraphNode add_node(CUgraph graph, const CUgraphNode *after, size_t count,
                            CUgraphNodeType type) {
    fake_check(FAKE_GRAPH, graph, "a call that adds a node");
    for (size_t i = 0; i < count; i++) {
        CUgraphNode node = graph->first;

        while (node && node != after[i])
            node = node->next;
        if (!node)
            fake_abort("a node depends on one that is not in its graph");
    }
    return fake_graph_add(graph, type, NULL);
}

CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS *params) {
    FAKE_IN_CONTEXT();
    *node = add_node(graph, after, count, CU_GRAPH_NODE_TYPE_KERNEL);
    return fake_kernel_work(params, &(*node)->work);
}

CUresult cuGraphAddHostNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                            size_t count, const CUDA_HOST_NODE_PARAMS *params) {
    FAKE_LOCKED();
    *node = add_node(graph, after, count, CU_GRAPH_NODE_TYPE_HOST);
    (*node)->host = params->fn;
    return CUDA_SUCCESS;
}

CUresult cuGraphAddEventWaitNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                 size_t count, CUevent event) {
    FAKE_LOCKED();
    fake_check(FAKE_EVENT, event, __func__);
    *node = add_node(graph, after, count, CU_GRAPH_NODE_TYPE_WAIT_EVENT);
    return CUDA_SUCCESS;
}

CUresult cuGraphAddChildGraphNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                  size_t count, CUgraph child) {
    FAKE_LOCKED();
    *node = add_node(graph, after, count, CU_GRAPH_NODE_TYPE_GRAPH);
    (*node)->child = copy_graph(child);
    return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
    FAKE_LOCKED();
    size_t found = 0;

    for (CUgraphNode node = graph->first; node && (!nodes || found < *count); node = node->next) {
        if (nodes)
            nodes[found] = node;
        found++;
    }
    *count = found;
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type) {
    *type = node->type;
    return CUDA_SUCCESS;
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph *child) {
    *child = node->child;
    return *child ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphHostNodeGetParams(CUgraphNode node, CUDA_HOST_NODE_PARAMS *params) {
    *params = (CUDA_HOST_NODE_PARAMS){.fn = node->host};
    return node->type == CU_GRAPH_NODE_TYPE_HOST ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* No call here makes such a node. */
CUresult cuGraphBatchMemOpNodeGetParams(CUgraphNode node, CUDA_BATCH_MEM_OP_NODE_PARAMS *params) {
    (void)node;
    (void)params;
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *result, CUgraph graph, unsigned long long flags) {
    FAKE_IN_CONTEXT();
    (void)flags;
    fake_check(FAKE_GRAPH, graph, __func__);
    *result = fake_create(FAKE_EXEC, sizeof **result);
    if (!*result)
        return CUDA_ERROR_OUT_OF_MEMORY;
    (*result)->graph = copy_graph(graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec exec) {
    FAKE_IN_CONTEXT();
    fake_unregister(FAKE_EXEC, exec, __func__);
    free_graph(exec->graph);
    free(exec);
    return CUDA_SUCCESS;
}

CUresult cuGraphUpload(CUgraphExec exec, CUstream stream) {
    FAKE_IN_CONTEXT();
    fake_check(FAKE_EXEC, exec, __func__);
    return fake_queue(stream, &(fake_work){.type = WORK_NOTHING});
}

CUresult cuGraphExecUpdate(CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *info) {
    FAKE_IN_CONTEXT();
    fake_check(FAKE_EXEC, exec, __func__);

    CUgraphNode a = exec->graph->first, b = graph->first;
    for (; a && b && a->type == b->type; a = a->next)
        b = b->next;
    info->result =
        a || b ? CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED : CU_GRAPH_EXEC_UPDATE_SUCCESS;
    if (a || b)
        return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;

    free_graph(exec->graph);
    exec->graph = copy_graph(graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec exec, CUgraphNode original,
                                        const CUDA_KERNEL_NODE_PARAMS *params) {
    FAKE_IN_CONTEXT();
    fake_check(FAKE_EXEC, exec, __func__);
    for (CUgraphNode node = exec->graph->first; node; node = node->next) {
        if (node->original == original)
            return fake_kernel_work(params, &node->work);
    }
    return CUDA_ERROR_INVALID_VALUE;
}

static CUresult queue_graph(CUgraph graph, CUstream stream) {
    CUresult result = CUDA_SUCCESS;

    for (CUgraphNode node = graph->first; node && result == CUDA_SUCCESS; node = node->next) {
        if (node->type == CU_GRAPH_NODE_TYPE_HOST || node->type == CU_GRAPH_NODE_TYPE_WAIT_EVENT)
            fake_abort("rule 1: a graph with a host node or an event wait was launched");
        result = node->child ? queue_graph(node->child, stream) : fake_queue(stream, &node->work);
    }
    return result;
}

CUresult cuGraphLaunch(CUgraphExec exec, CUstream stream) {
    FAKE_IN_CONTEXT();
    fake_check(FAKE_EXEC, exec, __func__);
    fake_wait_to_launch();
    return queue_graph(exec->graph, stream);
}
