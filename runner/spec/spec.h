// A spec as sections of keys and unparsed values.
#ifndef PTXRUN_SPEC_SPEC_H
#define PTXRUN_SPEC_SPEC_H

#include "base/error.h"

enum { LARGEST_SPEC = 16 << 20 };

// Each has a row in schema.c.
typedef enum SectionKind {
    SECTION_MODULE,
    SECTION_VARS,
    SECTION_TYPES,
    SECTION_BUFFERS,
    SECTION_CONSTANTS,
    SECTION_TEXTURE,
    SECTION_SURFACE,
    SECTION_TENSORMAP,
    SECTION_TEST,
    SECTION_SWEEP,
    SECTION_LAUNCH,
    SECTION_SET,
    SECTION_HOST,
    SECTION_REPEAT,
    SECTION_END,
    SECTION_EXPECT,
    SECTION_EXPECT_STDOUT,
    SECTION_EXPECT_ERROR,
    SECTION_EXPECT_COUNTS,
    SECTION_OUTPUT,
    SECTION_KIND_COUNT,
} SectionKind;

typedef struct Entry {
    const char *key; // a fixed key in lower case; a user's name as written
    // UTF-8, without comments. A value of several lines keeps its line breaks and their
    // indentation, so that a place within it can be counted from `value_where`.
    const char *value;
    Location where;
    Location value_where;
} Entry;

typedef struct Section {
    SectionKind kind;
    const char *name; // the NAME of [expect NAME]; NULL where there is none
    Location where;
    LIST(Entry) entries;
} Section;

// Its sections and keys are known ones, none twice where that is wrong, and required ones present.
// Of `grid` and `threads`, `equals` and `holds`, `equals` and `contains`, exactly one is given.
// [vars], [types], [buffers] and a nameless [constants] may come several times.
// Each [repeat] has its [end], and no expectation or output stands above the first [launch].
typedef struct Spec {
    Arena arena;
    const char *path;   // for messages; "<stdin>" for "-"
    const char *folder; // what the paths that it reads are relative to
    const char *text;   // as UTF-8, for showing a line in a message; NULL if it was not read
    bool from_stdin;
    LIST(Section) sections;
} Spec;

// `spec` starts zeroed, and is freed by the caller either way.
bool spec_read(const char *path, Spec *spec, Error *error);
bool spec_parse(const char *path, const char *bytes, size_t size, Spec *spec, Error *error);
void spec_free(Spec *spec);

// NULL where the key is absent.
const Entry *section_find(const Section *section, const char *key);
// "launch", "expect-stdout", ...
const char *section_kind_name(SectionKind kind);

#endif
