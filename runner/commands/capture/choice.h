// Which launches are taken.
#ifndef PTXRUN_COMMANDS_CAPTURE_CHOICE_H
#define PTXRUN_COMMANDS_CAPTURE_CHOICE_H

#include "commands/capture/options.h"
#include "commands/capture/peer.h"

// Whether it has a kernel that --kernel allows. Only such launches count towards --launch.
bool choice_matches(const CaptureOptions *options, const OfferedLaunch *launch);
bool choice_has_ordinal(const CaptureOptions *options, uint64_t ordinal);
// The first after `ordinal` that --launch names; 0 for none.
uint64_t choice_next_ordinal(const CaptureOptions *options, uint64_t ordinal);

// Reads "3" or "1,5-9". A failure says what was expected.
bool ordinals_parse(const char *text, Arena *arena, OrdinalRanges *ranges, Error *error);

#endif
