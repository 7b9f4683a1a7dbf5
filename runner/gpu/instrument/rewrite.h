// What the files of this folder share while they rewrite a program.
#ifndef PTXRUN_GPU_INSTRUMENT_REWRITE_H
#define PTXRUN_GPU_INSTRUMENT_REWRITE_H

#include "gpu/instrument/edits.h"
#include "gpu/instrument/instrument.h"
#include "gpu/instrument/runtime.h"

// What must be known of all bodies before any is changed.
typedef struct Survey {
    bool searches_shared;   // some access may be to shared memory, and is not traced to a variable
    uint32_t kernel_shared; // the most shared variables that one kernel declares
    uint32_t other_shared;  // how many are declared outside kernels
} Survey;

// Where a variable's address is published.
typedef struct VariableSlot {
    uint32_t index;  // in CheckState.slots
    uint32_t number; // in Instrumented.slotted, counting from 1; 0 until it has a slot
} VariableSlot;

// One file of a program.
typedef struct Rewrite {
    const Program *program;
    const ProgramFile *file;
    const Survey *survey;
    Instrumented *out;
    Edits edits;
    RuntimeNeeds needs;
    VariableSlot *slots; // for each variable of the module
} Rewrite;

void survey_body(const Program *program, const ProgramFile *file, const PtxBody *body,
                 Survey *survey);
// Slots from this one on are handed out as variables are met.
uint32_t first_common_slot(const Survey *survey);
// With `pads`, the shared variables that the body declares get a gap.
void rewrite_body(Rewrite *rewrite, const PtxBody *body, bool pads);

// The size of the definition that a name is linked to. `declared` is NULL where none is known.
SizedVariable sized_variable(const Program *program, const ProgramFile *file,
                             const PtxVariable *variable);

// Shared variables lie side by side. Where a search must tell which one an access was meant for,
// each is made longer by a gap that belongs to none.
enum { SHARED_GAP = 64 };
void pad_shared_variable(Rewrite *rewrite, const PtxVariable *variable);

#endif
