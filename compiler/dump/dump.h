/* Shows a program at each stage, and what became of each line of its source. */
#pragma once

#include "ir/program.h"
#include "support/listing.h"

/* A StableHLO module for a staged program, without its checks and prints. An entry takes its
 * parameters, and returns its results and then its updated parameters. */
Listing dump_stablehlo(Context *cx, const Program *program);

/* A Source Map v3 (ECMA-426) from each line of the listing, saved as `file`, to origin_user. */
Text dump_source_map(Context *cx, const Program *program, const Listing *listing, const char *file);

typedef struct {
    const char *name;
    Listing listing;
} DumpStage;

typedef VEC(DumpStage) DumpStages;

/* A page that needs no other file and shows the source beside any of the stages. */
Text dump_explorer(Context *cx, const Program *program, DumpStages stages);
