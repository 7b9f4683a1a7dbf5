// Writes a dump as a spec, with the files that it names.
#ifndef PTXRUN_COMMANDS_CAPTURE_WRITER_H
#define PTXRUN_COMMANDS_CAPTURE_WRITER_H

#include "commands/capture/dump.h"

typedef struct SpecStyle {
    const char *origin; // for the first comment: "Launch 3 of `python train.py`"
    const char *remark; // on how it replays
    bool is_raw;        // bytes in place of all types that are guesses
    unsigned readings;  // the Doubts that are to be read the less likely way
    bool prefers_cubin;
    bool expects_fault;
} SpecStyle;

typedef struct WrittenSpec {
    Arena arena;
    Text text;
    CaseFiles files;
    Areas expected; // the subject of each [expect], in order
    bool needs_gpu;
    unsigned doubts; // those that came up
} WrittenSpec;

// `spec` starts zeroed, and is freed by the caller either way.
bool spec_write_dump(const Dump *dump, SpecStyle style, BlobStore *store, WrittenSpec *spec,
                     Error *error);
void written_spec_free(WrittenSpec *spec);

// "4, 2": without the last axes that are 1.
void format_axes(const uint32_t axes[3], Text *out);

#endif
