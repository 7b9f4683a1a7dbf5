// The library's side of the conversation in protocol.h. Not thread-safe.
#ifndef PTXRUN_INJECT_CLIENT_H
#define PTXRUN_INJECT_CLIENT_H

#include "inject/steps.h"

// False where the program does not run under `ptxrun capture`.
bool client_connect(void);
// `why_not` is empty if the library is watching.
void client_announce(const Text *why_not);

// Both answer requests until ptxrun decides. If it is gone, the decision is to finish.
Decision client_offer(Offer offer, const Work *steps, size_t count);
Decision client_report(Settled outcome);

#endif
