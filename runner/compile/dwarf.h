// The entries of the .debug_info section in a PTX text or an ELF file, with the attributes that
// describe types. The numbers are those of the DWARF standard, versions 2 to 4.
#ifndef PTXRUN_COMPILE_DWARF_H
#define PTXRUN_COMPILE_DWARF_H

#include <stdint.h>

#include "ptx/parse/module.h"

typedef enum DwarfTag {
    DW_TAG_array_type = 0x01,
    DW_TAG_class_type = 0x02,
    DW_TAG_enumeration_type = 0x04,
    DW_TAG_formal_parameter = 0x05,
    DW_TAG_member = 0x0D,
    DW_TAG_pointer_type = 0x0F,
    DW_TAG_reference_type = 0x10,
    DW_TAG_structure_type = 0x13,
    DW_TAG_subroutine_type = 0x15,
    DW_TAG_typedef = 0x16,
    DW_TAG_union_type = 0x17,
    DW_TAG_inheritance = 0x1C,
    DW_TAG_base_type = 0x24,
    DW_TAG_const_type = 0x26,
    DW_TAG_subprogram = 0x2E,
    DW_TAG_variable = 0x34,
    DW_TAG_volatile_type = 0x35,
    DW_TAG_restrict_type = 0x37,
    DW_TAG_rvalue_reference_type = 0x42,
} DwarfTag;

enum {
    DW_ATE_boolean = 2,
    DW_ATE_complex_float = 3,
    DW_ATE_float = 4,
    DW_ATE_signed = 5,
    DW_ATE_signed_char = 6,
};

// An attribute that is absent is zero.
typedef struct DwarfEntry {
    uint64_t offset; // in the section
    uint64_t tag;
    const char *name;
    const char *linkage_name;
    uint64_t type;          // the offset of its entry
    uint64_t specification; // that of its earlier declaration, which has its name
    uint64_t byte_size;
    uint64_t bit_size;
    uint64_t encoding;
    uint64_t count;
    uint64_t member_location;
    bool is_declaration;
    bool is_local; // it lies within a function
    struct DwarfEntry *first_child;
    struct DwarfEntry *next_sibling;
} DwarfEntry;

// By rising offset.
typedef LIST(DwarfEntry *) DwarfEntries;

// Empty where the sections are absent or malformed.
DwarfEntries dwarf_read(Arena *arena, const PtxModule *ptx);
// The same for a linked file, with uncompressed sections. Units of version 5 are left out.
DwarfEntries dwarf_read_elf(Arena *arena, const char *bytes, size_t size);

#endif
