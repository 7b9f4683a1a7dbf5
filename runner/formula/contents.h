// A whole value: its type, and where its elements come from. The one grammar of buffers, constants,
// params and expectations. Its type is settled first and its elements later, because buffers may
// name each other.
#ifndef PTXRUN_FORMULA_CONTENTS_H
#define PTXRUN_FORMULA_CONTENTS_H

#include "data/datafile.h"
#include "formula/compile.h"
#include "formula/template.h"

// What is known of where a value goes.
typedef struct Place {
    ArrayType type; // a NULL element where the value must state its type
    // The type is only PTX's: a value may state its own, and .uN takes signed numbers.
    bool is_declared;
    bool is_expected; // a real may round to infinity
    bool defers_file; // a file may be missing until the run (--update)
    Setting setting;  // but for the shape
} Place;

typedef enum ContentsKind {
    CONTENTS_ZERO,
    CONTENTS_UNDEF,
    CONTENTS_FORMULA,
    CONTENTS_LIST,
    CONTENTS_FILE,
} ContentsKind;

// An element of a list that is not known while planning.
typedef struct LateItem {
    uint64_t index;
    Expr **leaves;
} LateItem;

// The arguments of file(...), bits(...) or golden(...).
typedef struct FileCall {
    Template path;
    const char *format;
    Template name; // of an array in an archive; may have no parts
    bool reinterpret;
    bool is_golden; // --update may rewrite it
} FileCall;

typedef struct Contents {
    ContentsKind kind;
    ArrayType type;   // a NULL element where neither value nor place has one
    bool states_type; // the type is the value's own, not the place's
    bool shows_sign;  // it is a constant that only one of the signed and the unsigned type holds
    bool is_sentinel; // all ones, or the top bit alone, which C programmers write for either type
    Place place;
    const Source *source;
    const Node *node;
    const Node *body; // after the colon

    unsigned needs;
    bool is_costly;
    ArrayList reads;

    Expr **leaves;        // CONTENTS_FORMULA
    unsigned char *bytes; // CONTENTS_LIST
    LIST(LateItem) late_items;
    FileCall call; // CONTENTS_FILE
    const char *folder;
    DataFile *file; // NULL until the run where it is deferred, or its path has a counter
} Contents;

// Settles the type. Whatever the outcome, `contents_close` must follow.
bool contents_declare(Scope *scope, const Source *source, const Node *node, Place place,
                      Contents *contents, Error *error);
// Compiles the elements. The contents must have a type, and must not move afterwards.
bool contents_compile(Scope *scope, Contents *contents, Error *error);
void contents_close(Contents *contents);

bool node_is_file_call(const Node *node);
bool compile_file_call(Compiler *compiler, const Node *node, FileCall *call);
// The path that is read in this round.
const char *file_call_path(const FileCall *call, const char *folder, const uint64_t *counters,
                           Arena *arena);
// Adds the cure to an error about the file that an expectation equals, if it does not exist.
void explain_missing_golden(const char *path, Error *error);
// For contents whose `file` is NULL.
DataFile *contents_open(const Contents *contents, const uint64_t *counters, Error *error);

// Writes the span's elements to `out`. `file` is that of CONTENTS_FILE. Thread-safe.
bool contents_produce(const Contents *contents, DataFile *file, Evaluator *evaluator, Span span,
                      void *out, Error *error);

static inline Location contents_location(const Contents *contents)
{
    return source_location(contents->source, contents->node->start);
}

#endif
