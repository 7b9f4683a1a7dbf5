// Ends a process that is past its time limit, or was told to stop, and does not end by itself.
//
// Work looks at its deadline as it goes, and so can say where it was and keep what it printed. A
// signal such as Ctrl-C makes every deadline pass. But a process that is stuck in a read or in the
// driver never looks. For that one a timer runs out a little later, and its handler writes some
// last words that were made ready beforehand.
#ifndef PTXRUN_WORKER_BACKSTOP_H
#define PTXRUN_WORKER_BACKSTOP_H

#include "base/error.h"
#include "base/text.h"

typedef struct LastWords {
    int descriptor;
    Text text;
} LastWords;

// What a process that was stuck past a limit of so many seconds should say.
void backstop_describe(double seconds, Error *error);
// Sets the limit, from now, in place of any earlier one; 0 is none. Takes over the words.
void backstop_arm(double seconds, LastWords first, LastWords second);
// Call before printing the outcome. Does not return if the backstop is printing its own.
void backstop_disarm(void);

// Makes SIGINT, SIGTERM and SIGHUP interrupt the work. With `is_patient` the process has some
// seconds to wind up, whether or not it looks at a deadline.
void interrupts_catch(bool is_patient);
// The signal that came, or 0. The process should end by passing it to process_die_of.
int interrupt_signal(void);

#endif
