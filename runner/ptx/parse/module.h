// The interface of one PTX text: its functions and variables. It is read without understanding
// instructions, so PTX from a compiler newer than this program still runs on the GPU.
#ifndef PTXRUN_PTX_PARSE_MODULE_H
#define PTXRUN_PTX_PARSE_MODULE_H

#include <stdbool.h>

#include "base/error.h"
#include "base/map.h"
#include "ptx/parse/types.h"

enum { PTX_MAX_SIZE = 256 << 20, PTX_MAX_NESTING = 200 };

typedef struct PtxFunction PtxFunction;
typedef struct PtxVariable PtxVariable;

// The bytes of the module's text from `start` up to, not including, `end`.
typedef struct PtxSpan {
    uint32_t start;
    uint32_t end;
} PtxSpan;

// The first thing that the parser understood or passed over, but that ptxas would refuse. It is
// kept for ptx/verify rather than failed on, since on a GPU the driver is the judge.
typedef struct PtxFlaw {
    unsigned line; // 0 where there is none
    char message[256];
} PtxFlaw;

typedef enum PtxLinkage {
    PTX_PRIVATE, // no linking directive: seen in this file alone
    PTX_VISIBLE,
    PTX_WEAK,
    PTX_COMMON,
    PTX_EXTERN, // declared here, and defined elsewhere or not at all
} PtxLinkage;

// Where a variable is declared, and so which list its `index` counts in.
typedef enum PtxOwner {
    PTX_OF_MODULE,    // PtxModule.variables
    PTX_OF_PARAMS,    // PtxFunction.params
    PTX_OF_RESULTS,   // PtxFunction.results
    PTX_OF_BODY,      // PtxBody.variables
    PTX_OF_PROTOTYPE, // a .callprototype's params or results
} PtxOwner;

// An address within an initialiser, which only a loader can fill in: the `size` bytes at `offset`
// are the low bytes of (address + addend) >> shift. `0xFF00(x)` has size 1 and shift 8.
typedef struct PtxRelocation {
    uint64_t offset;
    unsigned size;
    unsigned shift;
    int64_t addend;
    bool generic;                // generic(x), rather than x's address within its own space
    const PtxVariable *variable; // one of these two
    const PtxFunction *function;
} PtxRelocation;

// The first `size` bytes of a variable; the rest, and the places of relocations, are zero.
typedef struct PtxInitializer {
    const uint8_t *bytes;
    size_t size;
    LIST(PtxRelocation) relocations;
} PtxInitializer;

// A variable or a parameter.
struct PtxVariable {
    const char *name;
    PtxOwner owner;
    uint32_t index;
    PtxSpace space; // a .func may have parameters in PTX_REG
    PtxLinkage linkage;
    PtxType type;
    unsigned lanes; // 1, or the N of .vN
    bool is_array;
    bool is_unsized; // x[] with no initialiser, as dynamic shared memory is; its size is 0
    bool is_managed;
    uint64_t count; // elements of all dimensions together; 1 unless it is an array
    uint64_t size;
    uint32_t alignment;

    uint64_t offset;        // of a parameter, among its function's
    bool is_pointer;        // a parameter marked .ptr
    PtxSpace pointee_space; // what .ptr names

    const PtxInitializer *initializer; // NULL where there is none
    unsigned line;
    PtxSpan span;         // the declaration; for a parameter, without its comma
    uint32_t declared_at; // where a variable of the module is first declared
};

// How a body mentions a name.
enum {
    PTX_USE_READ = 1,    // [x] in a load
    PTX_USE_WRITE = 2,   // [x] in a store; an atomic does both
    PTX_USE_ADDRESS = 4, // the address is taken, so anything may follow
    PTX_USE_CALL = 8,
};

typedef struct PtxUse {
    const PtxVariable *variable; // one of these two, both of the module
    const PtxFunction *function;
    unsigned how;
    unsigned line; // of the first mention
} PtxUse;

// Performance directives. Zero where absent; the axes that a directive leaves out are 1.
typedef struct PtxBounds {
    uint32_t reqntid[3];
    uint32_t maxntid[3];
    uint32_t cluster[3]; // .reqnctapercluster
    uint32_t minnctapersm;
    uint32_t maxnreg;
    uint32_t maxclusterrank;
    bool explicit_cluster;
    bool blocks_are_clusters;
} PtxBounds;

typedef LIST(PtxVariable) PtxParams;

// A function that is declared and later defined is listed once, as defined.
struct PtxFunction {
    const char *name;
    uint32_t index;
    bool is_entry;
    bool no_return;
    PtxLinkage linkage;
    PtxParams params;
    PtxParams results;
    uint64_t param_size; // the end of the last parameter
    PtxBounds bounds;
    const PtxFunction *alias_of; // from .alias; such a function has no body of its own
    unsigned line;
    uint32_t declared_at; // where it is first declared
    PtxSpan span;         // from its first directive to the end of its body

    bool has_body;
    PtxSpan body; // with the braces
    unsigned body_line;
    LIST(PtxUse) uses;     // each name once, in order of first mention
    bool calls_indirectly; // through a register
    uint64_t shared_size;  // of the .shared variables declared within the body
    uint64_t const_size;   // and of the .const ones
    bool declares_dynamic_shared;
};

// A .file directive.
typedef struct PtxSourceFile {
    uint32_t number;
    const char *path;
} PtxSourceFile;

// Read-only once parsed, so threads may share it.
typedef struct PtxModule {
    Arena arena;
    const char *path; // for messages
    const char *text; // borrowed
    size_t size;

    unsigned version;     // 90 for ISA 9.0
    PtxSpan version_span; // the number alone
    unsigned version_line;
    const char *target; // "sm_90a"
    unsigned arch;      // 90
    PtxSpan target_span;
    unsigned target_line;
    bool is_debug;                 // .target ..., debug
    bool has_debug_info;           // a .debug_info section
    bool has_independent_samplers; // .target ..., texmode_independent
    bool uses_abi; // false where an old construct makes ptxas give up its calling convention
    unsigned address_size; // 32 where the text does not say, as the ISA has it
    bool has_address_size;
    uint32_t header_end; // just after .version, .target and .address_size
    // The first directive that this program does not know, and passed over; or NULL.
    const char *unknown_directive;
    unsigned unknown_directive_line;
    PtxFlaw flaw; // outside the bodies

    LIST(PtxFunction *) functions;
    LIST(PtxVariable *) variables;
    LIST(PtxSourceFile) files; // by rising number
    Map functions_by_name;
    Map variables_by_name;
    Map debug_strings; // those of .debug_str by their labels: the names of inlined functions
} PtxModule;

// `text[size]` must be a terminator, and the text must outlive the module. `module` starts zeroed,
// and is freed by the caller either way.
bool ptx_module_parse(const char *path, const char *text, size_t size, PtxModule *module,
                      Error *error);
void ptx_module_free(PtxModule *module);
// Turns a refusal of a module that is newer than the ISA table into STATUS_UNAVAILABLE, and says
// why.
void ptx_blame_version(const PtxModule *module, Error *error);

// By the name in the PTX; NULL where there is none.
const PtxFunction *ptx_find_function(const PtxModule *module, const char *name);
const PtxVariable *ptx_find_variable(const PtxModule *module, const char *name);
// Whether their parameters and results agree in all but names.
bool ptx_same_prototype(const PtxFunction *a, const PtxFunction *b);
// The path that .file gives to `number`, or NULL.
const char *ptx_source_file(const PtxModule *module, uint32_t number);

// The span's text on one line, each run of white space and comments as one space.
char *ptx_span_text(const PtxModule *module, PtxSpan span, Arena *arena);

#endif
