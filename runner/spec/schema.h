// The sections and keys that a spec may have.
#ifndef PTXRUN_SPEC_SCHEMA_H
#define PTXRUN_SPEC_SCHEMA_H

#include "spec/spec.h"

typedef enum KeyUse {
    KEY_OPTIONAL,
    KEY_MAY_BE_EMPTY, // optional too
    KEY_REQUIRED,
    KEY_ALTERNATIVE, // a section has two of these or none, and takes exactly one
} KeyUse;

typedef struct KeyRule {
    SectionKind section;
    KeyUse use;
    const char *key;
    const char *help;
    const char *mistaken_for; // other tools' words for it, each between spaces; may be NULL
} KeyRule;

enum {
    SECTION_MAY_BE_NAMED = 1 << 0,
    SECTION_NEEDS_NAME = 1 << 1,
    SECTION_USER_KEYS = 1 << 2,     // keys other than the fixed ones are the user's names
    SECTION_ONCE = 1 << 3,          // at most one without a name
    SECTION_ONCE_PER_NAME = 1 << 4, // at most one under each name
    SECTION_AFTER_LAUNCH = 1 << 5,
};

typedef struct SectionRule {
    SectionKind kind;
    unsigned traits;
    const char *word;
    const char *help;
    const char *mistaken_for;
} SectionRule;

const SectionRule *schema_section(SectionKind kind);
// These two ignore case, and give NULL for what is unknown.
const SectionRule *schema_find_section(const char *word, size_t length);
const KeyRule *schema_find_key(SectionKind kind, const char *key);
// The fixed keys of a section in turn: pass NULL for the first; NULL follows the last.
const KeyRule *schema_next_key(SectionKind kind, const KeyRule *previous);

// These two fail with the best advice there is.
bool schema_refuse_section(const char *word, Location where, Error *error);
bool schema_refuse_key(SectionKind kind, const char *key, Location where, Error *error);

#endif
