// Checking on a GPU, where checks can only be written into the code.
//
// The values that a spec prints, saves and compares must come from the user's own code. So a
// checked run keeps a second Storage, the twin, with the changed code and buffers of its own. Each
// launch runs there first, and then for real; expectations and outputs never see the twin.
//
// Saving and restoring the buffers around each launch would not do: a kernel may leave function
// pointers, blocks from malloc and addresses of variables in them, which differ between the two.
//
// A launch in which the checks find a fault cannot be run for real. The twin, in which the bad
// accesses were suppressed, then takes the place of the session's storage.
#ifndef PTXRUN_RUN_TWIN_H
#define PTXRUN_RUN_TWIN_H

#include "run/session.h"

// Opens the session's storage, and the twin if it needs one. `twin_close` and then `storage_close`
// follow either way.
bool twin_open_storage(Session *session, Device *device, Error *error);
void twin_close(Session *session);

// The twin, ready for the current round of each [repeat]. NULL where there is none.
Storage *twin_of(Session *session);

// The session's storage has had `target` rewritten, with `contents` or, if that is NULL, with bytes
// from elsewhere. Does the same to the twin, if there is one.
bool twin_follow_write(Session *session, const Variable *target, const Contents *contents,
                       Error *error);

void twin_take_over(Session *session);

#endif
