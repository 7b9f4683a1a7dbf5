// Captured bytes as the values of a spec. Each function appends to `out`.
#ifndef PTXRUN_COMMANDS_CAPTURE_VALUES_H
#define PTXRUN_COMMANDS_CAPTURE_VALUES_H

#include "commands/capture/draft.h"

// An area's contents with their type. `suffix` goes into the names of the files that this adds.
void spell_contents(SpecDraft *draft, AreaDraft *own, const Blob *contents, const char *suffix,
                    Text *out);
// "f32[1000]"
void spell_array_type(const AreaDraft *own, Text *out);
void spell_param(SpecDraft *draft, const DumpStep *step, size_t index, Text *out);
// The line of a [set] that does a graph's memset or memcpy.
void spell_transfer(SpecDraft *draft, const StepRecord *record, Text *out);

#endif
