// The files of one [module] section, linked in name only: the kernels and symbols that they offer,
// known before any device is open.
#ifndef PTXRUN_MODULE_PROGRAM_H
#define PTXRUN_MODULE_PROGRAM_H

#include "base/clock.h"
#include "base/notes.h"
#include "compile/source.h"
#include "ptx/analysis/usage.h"
#include "value/type.h"

// A .cu file has become FILE_PTX.
typedef enum ProgramFileKind { FILE_PTX, FILE_CUBIN, FILE_FATBIN } ProgramFileKind;

typedef struct ProgramFile {
    const char *path; // as requested
    ProgramFileKind kind;
    uint32_t index;
    const char *bytes; // as the driver should get them, with a terminator beyond `size`
    size_t size;
    bool differs_from_disk; // so `path` must not be handed to the driver
    bool is_compiled;       // from a source
    const char *compiler;   // which did that: "nvcc 13.0"
    // The text of FILE_PTX; for a fatbin, the PTX within it. NULL where there is only machine code.
    const PtxModule *ptx;
    bool ptx_is_other_code; // of a fatbin: the GPU runs machine code for another target than `ptx`
    unsigned arch;          // 90 for sm_90
} ProgramFile;

typedef enum Producer { PRODUCER_OTHER, PRODUCER_TRITON, PRODUCER_NUMBA } Producer;

typedef struct Param {
    const char *name; // in the PTX; NULL in a cubin
    size_t offset;
    size_t size;
    size_t alignment;
    const char *declared; // ".u32", ".b8[16]"; "4 bytes" in a cubin
    // A scalar of the declared type; NULL where the place is untyped (.bN, arrays, cubins). An
    // unsigned type takes signed values too.
    const Type *type;
    bool is_pointer; // for certain: from .ptr or the C++ signature

    // From the source, the C++ signature, or Numba's or Triton's; NULL where there is none.
    const char *source_name;
    const char *source_type; // "float const*"
    const Type *value_type;  // the built-in type that a by-value `source_type` names
    const Type *pointee;     // likewise for what a pointer points at
    // A struct that is passed or pointed at, as the compiler laid it out. Unions, bit fields and
    // gaps that alignment does not explain are arrays of u8 in it.
    const Type *layout;
    uint32_t multiple_of; // Triton compiled it for multiples of this; 0 for any value

    // Numba: the first of an array's 5 + 2*ndim parameters has its ndim here, and its `pointee`.
    bool starts_array;
    unsigned array_rank;
    bool is_column_major;
} Param;

typedef struct Symbol {
    const char *name;        // mangled
    const char *source_name; // "ns::table"
    uint32_t index;          // in Program.symbols
    PtxSpace space;          // PTX_CONST or PTX_GLOBAL
    const char *declared;    // ".f64", ".b8[128]"
    const Type *type;        // of each element; NULL where the place is untyped
    bool is_array;
    uint64_t count; // elements of `type`
    uint64_t size;
    bool has_initializer;
    bool is_internal; // the compiler's own, such as a printf format: left out of lists
    const PtxInitializer *initializer; // NULL where there is none; known in a cubin too
    Location where;
    const ProgramFile *file;
    const PtxVariable *variable; // its definition; NULL in a cubin
    // Another file's variable of the same name, where one of the two is private; else NULL.
    const struct Symbol *twin;
} Symbol;

typedef struct SymbolUse {
    const Symbol *symbol;
    unsigned how; // PTX_USE_READ, PTX_USE_WRITE and PTX_USE_ADDRESS
} SymbolUse;

// What a kernel reaches through all its calls. For a cubin, only the shared sizes are known.
typedef struct KernelReach {
    uint64_t code_size; // bytes of PTX
    uint64_t static_shared;
    bool uses_dynamic_shared;
    bool uses_printf;
    bool uses_malloc;
    bool uses_assert;
    LIST(SymbolUse) symbols;
} KernelReach;

// From the JSON file that Triton writes beside its PTX.
typedef struct TritonMetadata {
    const char *path;
    uint32_t block; // threads
    uint32_t shared;
    uint32_t cluster[3]; // zero for none
    bool cooperative;
    // Of the memory behind each hidden parameter, in bytes for each block; 0 for a null pointer.
    uint64_t scratch_sizes[2];
} TritonMetadata;

typedef struct Kernel {
    const char *name;        // mangled
    const char *source_name; // "ns::gemm<float>"
    const char *signature;   // "ns::gemm<float>(float*, int)"; the source name where there is none
    uint32_t index;          // in Program.kernels
    Param *params;
    size_t param_count;
    size_t hidden_params; // the last ones, which Triton's launcher adds: pointers to scratch memory
    size_t param_size;
    PtxBounds bounds;
    Producer producer;
    const TritonMetadata *triton; // NULL without the JSON file
    uint32_t inferred_shared; // without it: the dynamic shared memory that the code can reach, or 0
    const char *triton_ir;    // the path of the .ttir file that was read, or NULL
    Location where;
    const ProgramFile *file;
    const PtxFunction *function; // NULL in a cubin
} Kernel;

// An .extern that something uses, no file defines and the driver does not supply.
typedef struct Unresolved {
    const char *name;
    const char *source_name;
    bool is_function;
    Location where;
} Unresolved;

typedef struct Program {
    LIST(ProgramFile) files;
    unsigned maxregs; // 0 for no limit
    LIST(Kernel) kernels;
    LIST(Symbol) symbols;
    LIST(Unresolved) unresolved; // empty unless the request allowed them
    Strings unused_macros;       // those given with -D that no source mentions
    // Differs between any two programs of a process, so a back end can key a cache on it.
    uint64_t serial;
    struct ProgramStore *store; // these two are private
    struct ProgramMemo *memo;
} Program;

// The device that a program is for. Zeroed, it is the CPU device.
typedef struct Target {
    unsigned arch; // 90 for sm_90
    bool is_gpu;
} Target;

typedef struct ProgramRequest {
    const char *const *paths;
    size_t path_count;
    const char *options; // for .cu files, split as a shell would; may be NULL
    const char *folder;  // what -I in `options` is relative to; NULL for the working directory
    unsigned maxregs;
    const char *const *kernels; // the names that will be asked for, so that templates get instances
    size_t kernel_count;
    CompilerChoice compiler;
    Deadline deadline; // for compiling
    // Called only for a source or a fatbin, since the answer may have to wait for the driver. It
    // may be NULL.
    Target (*ask_target)(void *context);
    void *context;
    bool allow_unresolved; // for `inspect`
} ProgramRequest;

// Keeps the latest programs, up to a fixed count and size, and notices when a file has changed.
// Not thread-safe. Programs that are still open outlive it.
typedef struct ProgramCache ProgramCache;
ProgramCache *program_cache_create(void);
void program_cache_free(ProgramCache *cache);
// For a cache that will serve another command. Drops the programs that a new process would not find
// the same: those just compiled, and those whose files were so new that a change might not show.
void program_cache_end_command(ProgramCache *cache);

// `cache` and `notes` may be NULL. Errors that lie in no module file come without a location.
const Program *program_open(const ProgramRequest *request, ProgramCache *cache, Notes *notes,
                            Error *error);
// Each open or retain needs one release. Releasing NULL does nothing.
const Program *program_retain(const Program *program);
void program_release(const Program *program);

// Adds the path of every file that has been read for the program so far: headers, the sources that
// line information names, and what Triton keeps beside its PTX.
void program_list_inputs(const Program *program, Arena *arena, Strings *paths);

// The bytes of PTX in all its files.
size_t program_ptx_size(const Program *program);

// `name` is mangled, or as in the source with any spacing: "f", "ns::f", "gemm<float>",
// "f(float*)". NULL asks for the only kernel.
const Kernel *program_find_kernel(const Program *program, const char *name, Error *error);
// The shortest name that finds this kernel and no other.
const char *program_kernel_name(const Program *program, const Kernel *kernel);
// Adds those names of the kernels whose source name matches a shell pattern, with or without its
// namespaces. Fails where there are none.
bool program_match_kernels(const Program *program, const char *pattern, Arena *arena,
                           Strings *names, Error *error);
// Refuses a name that has private copies in several files.
const Symbol *program_find_symbol(const Program *program, const char *name, Error *error);
// Whether program_find_symbol would find the name, or refuse it as ambiguous.
bool program_has_symbol(const Program *program, const char *name);

// Adds to the kernel's parameters what its source says, where that is at hand.
// program_find_kernel has done so for the kernel that it gives.
void kernel_read_source(const Program *program, const Kernel *found);
// Whether the source gives the symbol an initialiser. Compilers leave one of zeros out of the PTX.
bool symbol_has_source_initializer(const Program *program, const Symbol *symbol);
// The integer type that the source declares a scalar symbol with, where its text tells; else NULL.
const Type *symbol_source_integer(const Program *program, const Symbol *symbol);
// A macro of the sources that `typed` is but for its case, one letter too many or too few, or two
// that are swapped; else NULL.
const char *program_find_misspelt_macro(const Program *program, const char *typed, Arena *arena);
// The source's layout of one element of the symbol, where the compiler tells it; else NULL.
const Type *symbol_layout(const Program *program, const Symbol *symbol);

// A scalar or one of CUDA's vectors, as opposed to a struct of the spec's or the source's.
static inline bool type_is_builtin(const Type *type)
{
    return type_is_scalar(type) || type_find_builtin(type->name) == type;
}

// A type of the source's, or an array's element, as a spec's type; NULL where there is none.
struct SourceType;
const Type *source_element_type(Arena *arena, const struct SourceType *source);
const char *source_type_spelling(Arena *arena, const struct SourceType *source);

// Adds a line for [types], after `lead`, for each struct in a layout that `written` lacks, and
// gives the name by which a spec then knows the layout. `written` maps those names to their fields.
const char *layout_format(const Type *layout, const char *lead, Arena *arena, Map *written,
                          Text *out);

// Worked out on the first call, so not thread-safe. Lives as long as the program.
const KernelReach *kernel_reach(const Program *program, const Kernel *kernel);

// All but the last ones that Triton's launcher adds.
static inline size_t kernel_visible_params(const Kernel *kernel)
{
    return kernel->param_count - kernel->hidden_params;
}

bool param_points_at_void(const Param *param);
// Plain char is how C spells raw bytes.
bool param_points_at_char(const Param *param);

// The parameter at which the next argument starts: a Numba array is one argument of several.
size_t kernel_next_argument(const Kernel *kernel, size_t param);
// How many values `params` needs.
size_t kernel_argument_count(const Kernel *kernel);

// What the kernel does with its parameters and the module's variables; NULL for machine code, and
// for a body that cannot be analysed. Worked out on the first call, like kernel_reach.
const PtxUsage *kernel_memory_usage(const Program *program, const Kernel *kernel);
// `use->how`, with the reads and writes through the symbol's address. PTX_USE_ADDRESS stays only
// where there may be others.
unsigned kernel_symbol_use(const Program *program, const Kernel *kernel, const SymbolUse *use);
// See ptx_graph_of_kernel.
bool kernel_graph(const Program *program, const Kernel *kernel, PtxGraph *graph);

// "saxpy(int, float, float const*, float*)", or with PTX's types, "saxpy(.u32, .f32, .u64, .u64)".
void kernel_format_signature(const Kernel *kernel, Text *out);

// The definition that a name in `*file` is linked to, with `*file` changed to the file that holds
// it. NULL where there is none: for vprintf, malloc and the like, and for dynamic shared memory.
const PtxFunction *program_link_function(const Program *program, const ProgramFile **file,
                                         const PtxFunction *function);
const PtxVariable *program_link_variable(const Program *program, const ProgramFile **file,
                                         const PtxVariable *variable);

#endif
