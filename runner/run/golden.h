// --update: which reference files may be recorded, and the new ones, which wait unseen until the
// run has passed. `golden(...)` may be rewritten; `file(...)` is recorded only where it is missing.
#ifndef PTXRUN_RUN_GOLDEN_H
#define PTXRUN_RUN_GOLDEN_H

#include "run/session.h"

typedef struct Golden {
    const char *path;
    bool is_shared;  // by several expectations, or rounds of one
    bool is_settled; // one of those has accepted or recorded it
    OutFile *file;   // the new one; NULL unless it was recorded
    // What was recorded, for those that follow: a buffer, or the start of the printed text.
    Region elements;
    size_t printed_length;
} Golden;

// The file that `call` names in this round, or NULL unless this run may record it.
Golden *golden_find(Session *session, const Step *step, const FileCall *call);
// Opens `golden->file`, which the session owns.
bool golden_start(Session *session, Golden *golden, Error *error);
bool golden_refuse_other_kind(const Golden *golden, Error *error);
// Adds to a failure why --update left the file alone, if it did so for being `file(...)`.
void golden_explain(const Session *session, const FileCall *call, Text *message);

bool goldens_commit(Session *session, Error *error);
void goldens_close(Session *session);

#endif
