/* Maximum flow by shortest augmenting paths. A node is two vertices, joined by an arc of its cost.
 */
#include "transform/cut.h"

typedef struct Vertex Vertex;

typedef struct Arc {
    Vertex *to;
    int64_t room;
    struct Arc *reverse, *next;
} Arc;

struct Vertex {
    Arc *arcs;
    Arc *towards_sink; /* from the latest search */
    bool reaches_sink;
};

enum { SOURCE, SINK, FIRST_NODE };

static Vertex *vertex(CutGraph *graph, int index)
{
    while (graph->vertices.count <= index)
        vec_push(graph->cx, &graph->vertices, NEW(graph->cx, Vertex));
    return graph->vertices.at[index];
}

static int entrance(int node)
{
    return FIRST_NODE + 2 * node;
}

static int exit_of(int node)
{
    return entrance(node) + 1;
}

static void connect(CutGraph *graph, int from, int to, int64_t capacity)
{
    Vertex *tail = vertex(graph, from), *head = vertex(graph, to);
    tail->arcs = MAKE(graph->cx, Arc, .to = head, .room = capacity, .next = tail->arcs);
    head->arcs = MAKE(graph->cx, Arc, .to = tail, .reverse = tail->arcs, .next = head->arcs);
    tail->arcs->reverse = head->arcs;
}

int cut_add_node(CutGraph *graph, int64_t cost)
{
    vertex(graph, SINK);
    int node = (graph->vertices.count - FIRST_NODE) / 2;
    connect(graph, entrance(node), exit_of(node), cost);
    return node;
}

void cut_add_edge(CutGraph *graph, int from, int to)
{
    connect(graph, exit_of(from), entrance(to), UNCUTTABLE);
}

void cut_add_source(CutGraph *graph, int node)
{
    connect(graph, SOURCE, entrance(node), UNCUTTABLE);
}

void cut_add_sink(CutGraph *graph, int node)
{
    connect(graph, exit_of(node), SINK, UNCUTTABLE);
}

/* Marks the vertices from which more could still flow to the sink. */
static void search_from_sink(CutGraph *graph, Vertex **queue)
{
    FOR_EACH (v, graph->vertices)
        v->reaches_sink = false;
    int end = 0;
    queue[end++] = graph->vertices.at[SINK];
    queue[0]->reaches_sink = true;
    for (int begin = 0; begin < end; begin++) {
        for (const Arc *arc = queue[begin]->arcs; arc; arc = arc->next) {
            if (arc->reverse->room == 0 || arc->to->reaches_sink)
                continue;
            arc->to->reaches_sink = true;
            arc->to->towards_sink = arc->reverse;
            queue[end++] = arc->to;
        }
    }
}

static void augment(Arc *first)
{
    int64_t amount = UNCUTTABLE;
    for (const Arc *arc = first; arc; arc = arc->to->towards_sink)
        amount = arc->room < amount ? arc->room : amount;
    for (Arc *arc = first; arc; arc = arc->to->towards_sink) {
        arc->room -= amount;
        arc->reverse->room += amount;
    }
}

void cut_solve(CutGraph *graph)
{
    vertex(graph, SINK);
    Vertex **queue = NEW_ARRAY(graph->cx, Vertex *, graph->vertices.count);
    const Vertex *source = graph->vertices.at[SOURCE];
    for (search_from_sink(graph, queue); source->reaches_sink; search_from_sink(graph, queue))
        for (Arc *arc = source->arcs; arc; arc = arc->next)
            if (arc->to->reaches_sink)
                augment(arc);
}

bool cut_contains(const CutGraph *graph, int node)
{
    return !graph->vertices.at[entrance(node)]->reaches_sink &&
           graph->vertices.at[exit_of(node)]->reaches_sink;
}
