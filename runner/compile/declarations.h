// How a source declares its kernels and variables: names, types and struct layouts. They are read
// from the DWARF in PTX that was compiled with -G, so macros, typedefs and templates are resolved.
#ifndef PTXRUN_COMPILE_DECLARATIONS_H
#define PTXRUN_COMPILE_DECLARATIONS_H

#include <stdint.h>

#include "ptx/parse/module.h"

typedef enum SourceTypeKind {
    SOURCE_VOID, // or anything else without a layout, such as a function or an incomplete struct
    SOURCE_BOOL,
    SOURCE_SIGNED,
    SOURCE_UNSIGNED,
    SOURCE_REAL,
    SOURCE_ENUM,
    SOURCE_POINTER, // references too
    SOURCE_ARRAY,
    SOURCE_STRUCT, // classes too, and so __half and float4
    SOURCE_UNION,
} SourceTypeKind;

typedef struct SourceType SourceType;

// A member of a struct, or a parameter.
typedef struct SourceField {
    const char *name; // NULL where it has none
    const SourceType *type;
    uint64_t offset;   // in its struct
    bool is_bit_field; // `type` and `offset` are then those of the word that holds it
} SourceField;

typedef LIST(SourceField) SourceFields;

// Types may form a cycle, but only through pointers.
struct SourceType {
    SourceTypeKind kind;
    // "unsigned int", "__half"; NULL where it has none. That of a nested type may be mangled.
    const char *name;
    uint64_t size;
    const SourceType *target; // what a pointer points at; an array's element
    bool is_const;            // of a pointer: its target is
    bool is_reference;
    uint64_t count;      // of an array's elements
    SourceFields fields; // with those of base classes
};

// A __device__ or __constant__ variable, or a function.
typedef struct Declaration {
    const char *name;       // mangled
    const SourceType *type; // of a variable, or of what a function returns
    SourceFields params;
} Declaration;

typedef LIST(Declaration) Declarations;

// Empty where the PTX has no debugging information, or none that can be read.
Declarations declarations_read(Arena *arena, const PtxModule *ptx);

// Of the function called `name` in a shared library for the host, at which the library's variable
// `pointer` points. Returns false where the library has no such debugging information.
bool declarations_read_function(Arena *arena, const char *library, size_t size, const char *pointer,
                                const char *name, Declaration *function);

#endif
