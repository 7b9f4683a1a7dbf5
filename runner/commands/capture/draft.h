// A spec in the making: what each area is called and typed as, and how its bytes are spelled.
#ifndef PTXRUN_COMMANDS_CAPTURE_DRAFT_H
#define PTXRUN_COMMANDS_CAPTURE_DRAFT_H

#include "commands/capture/dump.h"

// What the values alone cannot settle. Each is a bit, for the less likely of two readings.
typedef enum Doubt {
    DOUBT_END = 1 << 0,    // a parameter is the end of one allocation, not the start of the next
    DOUBT_NUMBER = 1 << 1, // what looks like a pointer in memory, or in an integer, is a number
} Doubt;

// Addresses differ at each run, so contents that hold some cannot simply be a file.
typedef enum AreaForm {
    FORM_ARRAY,  // no pointers: f32[n]: file("x.bin")
    FORM_TABLE,  // nothing but pointers: ptr[2]: [&a, &b[4]]
    FORM_STRUCT, // small and mixed: Type{&a, 7}
    FORM_WORDS,  // any: u64[n]: words[i] + addresses[targets[i]]
} AreaForm;

typedef struct AreaDraft {
    const Area *area;
    const char *name;      // in formulas and in [expect]
    const char *key;       // in [buffers] or [constants]
    const char *file_stem; // of its data files, and of the buffers that help to fill it
    AreaForm form;
    Scalar scalar;          // of an element, but for FORM_STRUCT
    const bool *is_pointer; // for each word, before or after; only for FORM_STRUCT
    const char *struct_name;
} AreaDraft;

typedef struct SpecDraft {
    Arena *arena;
    const Dump *dump;
    BlobStore *store;
    bool is_raw;       // bytes in place of all types that are guesses
    unsigned readings; // the Doubts that are read the less likely way
    unsigned doubts;   // those that came up
    AreaDraft *areas;
    const char **module_names; // NULL for the only one
    Map names;                 // those that are taken, in lower case
    Text types;                // lines of [types]
    Text helpers;              // lines of [buffers], for FORM_WORDS
    const char *addresses;     // the helper that lists every area's address, once there is one
    CaseFiles files;
    Error *error;
    bool has_failed; // and then the texts are not to be used
} SpecDraft;

// Names and types every area. The caller has set the members down to `readings`, and `error`.
void spec_draft_start(SpecDraft *draft);
void spec_draft_free(SpecDraft *draft);

// A name like `wanted` that a spec allows and that nothing else has.
const char *spec_draft_name(SpecDraft *draft, const char *wanted);
void spec_draft_add_file(SpecDraft *draft, const char *name, const Blob *blob);
// The bytes, or NULL, and then the draft has failed. The caller frees them.
unsigned char *spec_draft_read(SpecDraft *draft, const Blob *blob);

#endif
