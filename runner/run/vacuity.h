// Finds expectations that pass, but cannot tell a working kernel from an empty one.
//
// - No effect. A spec must show that some launch did something: one expectation has to fail on the
//   contents that its buffer started with. The search ends at the first such element, which is
//   nearly always among the first few, and starting contents are worked out again rather than kept.
// - An overwritten input. A formula that agrees with the result only because the same launch also
//   changed the input that it reads, or a reference that a later step made from such an input.
// - Unwritten on both sides. `undef` is all ones, which is also -1 or 255. Where two such buffers
//   are compared and that value occurs, only a second run with other filler can tell.
// - Never reached, in a [repeat] of no rounds.
//
// `vacuous = true` on an expectation lifts these rules from it.
#ifndef PTXRUN_RUN_VACUITY_H
#define PTXRUN_RUN_VACUITY_H

#include "run/compare.h"
#include "run/session.h"

// Once the buffers are filled. `vacuity_close` follows either way.
bool vacuity_open(Session *session, Error *error);
void vacuity_close(Session *session);

// Before a [set] or a [host] runs.
bool vacuity_note_reads(Session *session, const Step *step, Error *error);
// That step has rewritten an array, which starts anew unless the step read the results of a
// launch. `contents` is NULL where it is unknown.
bool vacuity_note_write(Session *session, const Variable *target, const Contents *contents,
                        Error *error);
void vacuity_note_launch(Session *session, const Step *step);
// An expectation of another kind has shown that a kernel did something.
void vacuity_note_effect(Session *session);

// Whether the expectation's Check should look for the bits of `undef`.
bool vacuity_compares_undef(const Session *session, const Step *step);
// After an expectation's elements have passed. May clear `*passed`, and then rewrites `message`.
bool vacuity_examine(Session *session, const Step *step, const Check *check,
                     const CheckResult *found, bool *passed, Text *message, Error *error);

// The second run: whether there is to be one, which expectations it takes, and running one of them.
bool vacuity_has_suspects(const Session *session);
bool vacuity_wants_probe(const Session *session, const Step *step);
bool vacuity_probe(Session *session, const Step *step, Error *error);

// At the end of a run that has passed so far: fails the verdicts that showed nothing.
bool vacuity_conclude(Session *session, Error *error);

#endif
