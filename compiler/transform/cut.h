/* The cheapest set of nodes that meets every path from a source to a sink. */
#pragma once

#include "support/containers.h"

#define UNCUTTABLE ((int64_t)1 << 61)

typedef struct {
    Context *cx;
    VEC(struct Vertex *) vertices;
} CutGraph;

/* Nodes are numbered from 0 in order of creation. A cost is positive, and every path must have a
 * node that is not UNCUTTABLE. */
int cut_add_node(CutGraph *graph, int64_t cost);
void cut_add_edge(CutGraph *graph, int from, int to);
void cut_add_source(CutGraph *graph, int node);
void cut_add_sink(CutGraph *graph, int node);

/* Of the cheapest sets, finds the one nearest the sinks. */
void cut_solve(CutGraph *graph);
bool cut_contains(const CutGraph *graph, int node);
