// What a Program owns, and the steps that build one. Private to this folder.
#ifndef PTXRUN_MODULE_STORE_H
#define PTXRUN_MODULE_STORE_H

#include <stdatomic.h>

#include "compile/compile.h"
#include "compile/declarations.h"
#include "module/program.h"
#include "ptx/verify/verify.h"

// What the store keeps for each file, by the file's index.
typedef struct Unit {
    Text contents;
    Text source;   // that `contents` was compiled from
    Text unpacked; // what was taken out of a fatbin
    // The file's PTX. Machine code is described in the same terms, without a text, so that it is
    // linked by the same code.
    PtxModule interface;
    PtxVerifier *verifier;  // NULL until program_verify_kernel needs it
    const Symbol **symbols; // by variable index; NULL for those that are not one
    // For each function and variable, the number of the last walk that came by.
    uint32_t *function_marks;
    uint32_t *variable_marks;
    bool has_declarations; // they are read when first asked for
    Map declarations;      // by signature
} Unit;

typedef struct ProgramStore {
    Program program;
    atomic_uint references;
    Arena arena;
    Target target;
    Unit *units;
    Stamps inputs;
    Compiler *compiler; // NULL without sources
    CompileRecord compiled;
    bool is_reusable; // false where not all inputs are known
    Notes notes;      // told again on each open
    Map instances;
    Map definitions;     // those that other files can see
    Map symbols_by_name; // mangled or not; NULL for a source name that several have
    const KernelReach **reaches;
    uint32_t walks;
} ProgramStore;

// In the order in which they run.
bool store_load_files(ProgramStore *store, const ProgramRequest *request, Error *error);
bool store_link(ProgramStore *store, Error *error);
void store_list_symbols(ProgramStore *store);
bool store_list_kernels(ProgramStore *store, Error *error);
// Refuses what would load and then compute with zeros: unresolved externs, and private copies.
bool store_check_links(const ProgramStore *store, Error *error);

// How the source declares the kernel or variable of that mangled name. NULL unless the file is a
// source, or PTX that was built with -G. The first call for a source compiles it a second time, or
// takes that from the cache. Not thread-safe.
const Declaration *program_find_declaration(const Program *program, const ProgramFile *file,
                                            const char *name);

// For a name that has private copies in several files.
bool store_fail_twins(const Symbol *symbol, Error *error);

// ".f64", ".v2.f32", ".b8[128]"; "128 bytes" for machine code.
const char *store_declared_type(Arena *arena, const ProgramFile *file, const PtxVariable *variable);
// The scalar that a variable's elements are declared as; NULL for bits.
const Type *store_element_type(const PtxVariable *variable);

#endif
