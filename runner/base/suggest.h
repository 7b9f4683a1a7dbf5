// "did you mean ...?": offer each known name, then ask for the nearest.
#ifndef PTXRUN_BASE_SUGGEST_H
#define PTXRUN_BASE_SUGGEST_H

#include "base/error.h"

// Start with `Suggestion suggestion = {.typed = name};`.
typedef struct Suggestion {
    const char *typed;
    const char *best; // NULL while nothing is near enough
    size_t distance;
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *candidate);

// Appends "; did you mean 'NAME'?" if a name was near enough, and tells whether one was.
bool suggestion_append(const Suggestion *suggestion, Error *error);

#endif
