#include "module/cubin.h"

#include <elf.h>
#include <string.h>

enum {
    MACHINE_CUDA = 190,
    FIRST_WIDE_FLAGS_ABI = 8, // from which the architecture is in the second byte of e_flags
    SYMBOL_CUDA_OBJECT = 13,  // the type of a variable in relocatable code
    SYMBOL_IS_KERNEL = 0x10,  // these in st_other
    SYMBOL_SPACE_MASK = 0xE0,
    SYMBOL_IN_GLOBAL = 0x20,
    SYMBOL_IN_CONST = 0x80,
    RESERVED_SHARED = 1024, // what sm_90 and later keep at the start of a block's shared memory
    MOST_PARAM_BYTES = 1 << 16,
    MOST_REREADS = 16,
};

// A record of .nv.info starts with these; FORMAT_SIZED is followed by `value` bytes.
typedef struct Attribute {
    uint8_t format;
    uint8_t kind;
    uint16_t value;
} Attribute;

enum {
    FORMAT_SIZED = 4,
    ATTRIBUTE_MAX_THREADS = 0x05,
    ATTRIBUTE_REQUIRED_THREADS = 0x10,
    ATTRIBUTE_PARAM = 0x17,
    ATTRIBUTE_CLUSTER = 0x3D,
    ATTRIBUTE_EXPLICIT_CLUSTER = 0x3E,
    ATTRIBUTE_LARGE_PARAM = 0x45,
    ATTRIBUTE_WORDS = 3, // the size of each of these that has any
};

typedef struct Elf {
    const Text *bytes;
    PtxModule *module;
    bool is_relocatable;
    Elf64_Shdr *sections;
    size_t section_count;
    const Elf64_Shdr *section_names;
    Map sections_by_name;
    // Names and sections may overlap, so reading them all could take far longer than the file is.
    uint64_t bytes_read;
} Elf;

static bool is_exhausted(const Elf *elf)
{
    return elf->bytes_read / MOST_REREADS > elf->bytes->length;
}

static bool holds(const Elf *elf, uint64_t offset, uint64_t size)
{
    return offset <= elf->bytes->length && size <= elf->bytes->length - offset;
}

static bool copy_out(const Elf *elf, uint64_t offset, void *to, size_t size)
{
    if (!holds(elf, offset, size))
        return false;
    memcpy(to, elf->bytes->bytes + offset, size);
    return true;
}

// A Text ends in a terminator, so the string cannot run out of the file.
static const char *string_at(Elf *elf, const Elf64_Shdr *table, uint32_t offset)
{
    bool is_inside = offset < table->sh_size && holds(elf, table->sh_offset, table->sh_size);
    const char *string =
        is_inside && !is_exhausted(elf) ? elf->bytes->bytes + table->sh_offset + offset : "";
    elf->bytes_read += strlen(string);
    return string;
}

static const Elf64_Shdr *kernel_section(Elf *elf, const char *prefix, const char *kernel)
{
    return map_get(&elf->sections_by_name,
                   arena_printf(&elf->module->arena, "%s%s", prefix, kernel));
}

static bool read_sections(Elf *elf, const Elf64_Ehdr *header)
{
    Arena *arena = &elf->module->arena;
    size_t size = header->e_shnum * sizeof(Elf64_Shdr);
    if (header->e_shentsize != sizeof(Elf64_Shdr) || header->e_shstrndx >= header->e_shnum ||
        !holds(elf, header->e_shoff, size))
        return false;
    elf->sections = arena_copy(arena, elf->bytes->bytes + header->e_shoff, size);
    elf->section_count = header->e_shnum;
    elf->section_names = &elf->sections[header->e_shstrndx];
    for (size_t i = 0; i < elf->section_count; i++)
        map_put(&elf->sections_by_name, arena,
                string_at(elf, elf->section_names, elf->sections[i].sh_name), &elf->sections[i]);
    return true;
}

static PtxVariable byte_array(uint64_t size)
{
    return (PtxVariable){
        .type = PTX_B8, .lanes = 1, .is_array = true, .count = size, .size = size, .alignment = 1};
}

static void add_param(Arena *arena, PtxFunction *kernel, uint8_t kind, const uint32_t *words)
{
    PtxVariable param = byte_array(kind == ATTRIBUTE_PARAM ? words[2] >> 18 : words[2] & 0xFFFF);
    param.owner = PTX_OF_PARAMS;
    param.space = PTX_PARAM;
    param.index = words[1] & 0xFFFF;
    param.offset = words[1] >> 16;
    *LIST_ADD(arena, &kernel->params) = param;
}

static void apply_attribute(Arena *arena, PtxFunction *kernel, uint8_t kind, const uint32_t *words)
{
    PtxBounds *bounds = &kernel->bounds;
    if (kind == ATTRIBUTE_PARAM || kind == ATTRIBUTE_LARGE_PARAM)
        add_param(arena, kernel, kind, words);
    else if (kind == ATTRIBUTE_MAX_THREADS)
        memcpy(bounds->maxntid, words, sizeof bounds->maxntid);
    else if (kind == ATTRIBUTE_REQUIRED_THREADS)
        memcpy(bounds->reqntid, words, sizeof bounds->reqntid);
    else if (kind == ATTRIBUTE_CLUSTER)
        memcpy(bounds->cluster, words, sizeof bounds->cluster);
    else if (kind == ATTRIBUTE_EXPLICIT_CLUSTER)
        bounds->explicit_cluster = true;
}

// The records come in any order. Each parameter must be there once, and clear of the one before.
static bool order_params(Arena *arena, PtxFunction *kernel)
{
    PtxParams *params = &kernel->params;
    PtxVariable *ordered = ARENA_ARRAY(arena, PtxVariable, params->count);
    for (size_t i = 0; i < params->count; i++) {
        if (params->items[i].index >= params->count)
            return false;
        ordered[params->items[i].index] = params->items[i];
    }
    params->items = ordered;
    params->capacity = params->count;
    for (size_t i = 0; i < params->count; i++) {
        if (ordered[i].size == 0 || ordered[i].offset < kernel->param_size)
            return false;
        kernel->param_size = ordered[i].offset + ordered[i].size;
    }
    return kernel->param_size <= MOST_PARAM_BYTES;
}

static bool read_attributes(Elf *elf, const Elf64_Shdr *info, PtxFunction *kernel)
{
    Arena *arena = &elf->module->arena;
    if (!holds(elf, info->sh_offset, info->sh_size) || is_exhausted(elf))
        return false;
    elf->bytes_read += info->sh_size;
    for (uint64_t at = info->sh_offset; at < info->sh_offset + info->sh_size;) {
        Attribute attribute;
        uint32_t words[ATTRIBUTE_WORDS] = {0};
        if (!copy_out(elf, at, &attribute, sizeof attribute))
            return false;
        size_t size = attribute.format == FORMAT_SIZED ? attribute.value : 0;
        if (!copy_out(elf, at + sizeof attribute, words, MIN_OF(size, sizeof words)))
            return false;
        apply_attribute(arena, kernel, attribute.kind, words);
        at += sizeof attribute + size;
    }
    return order_params(arena, kernel);
}

static PtxLinkage linkage_of(const Elf64_Sym *symbol)
{
    if (symbol->st_shndx == SHN_UNDEF)
        return PTX_EXTERN;
    if (ELF64_ST_BIND(symbol->st_info) == STB_LOCAL)
        return PTX_PRIVATE;
    return ELF64_ST_BIND(symbol->st_info) == STB_WEAK ? PTX_WEAK : PTX_VISIBLE;
}

static bool read_kernel(Elf *elf, PtxFunction *kernel)
{
    const Elf64_Shdr *shared = kernel_section(elf, ".nv.shared.", kernel->name);
    kernel->shared_size = shared ? (uint32_t)shared->sh_size : 0;
    // It is the linker that adds the reserved part.
    if (elf->module->arch >= 90 && !elf->is_relocatable && kernel->shared_size >= RESERVED_SHARED)
        kernel->shared_size -= RESERVED_SHARED;
    const Elf64_Shdr *info = kernel_section(elf, ".nv.info.", kernel->name);
    return !info || read_attributes(elf, info, kernel);
}

static bool add_function(Elf *elf, const Elf64_Sym *symbol, const char *name)
{
    PtxModule *module = elf->module;
    PtxFunction *function = ARENA_NEW(&module->arena, PtxFunction);
    *function = (PtxFunction){.name = name,
                              .index = (uint32_t)module->functions.count,
                              .is_entry = (symbol->st_other & SYMBOL_IS_KERNEL) != 0,
                              .linkage = linkage_of(symbol),
                              .has_body = symbol->st_shndx != SHN_UNDEF,
                              .calls_indirectly = true}; // as far as anyone can tell
    *LIST_ADD(&module->arena, &module->functions) = function;
    map_put(&module->functions_by_name, &module->arena, name, function);
    return !function->is_entry || read_kernel(elf, function);
}

static const char *section_name(Elf *elf, size_t index)
{
    if (index >= elf->section_count)
        return "";
    return string_at(elf, elf->section_names, elf->sections[index].sh_name);
}

static PtxSpace space_of(Elf *elf, const Elf64_Sym *symbol)
{
    const char *section = section_name(elf, symbol->st_shndx);
    unsigned marked = symbol->st_shndx == SHN_UNDEF ? symbol->st_other & SYMBOL_SPACE_MASK : 0;
    if (string_equals(section, ".nv.constant3") || marked == SYMBOL_IN_CONST)
        return PTX_CONST;
    return string_starts_with(section, ".nv.global") || marked == SYMBOL_IN_GLOBAL ? PTX_GLOBAL
                                                                                   : PTX_GENERIC;
}

// Constants are stored alike with and without an initialiser, so all count as having one.
static const PtxInitializer *initializer_of(Elf *elf, const Elf64_Sym *symbol)
{
    const char *section = section_name(elf, symbol->st_shndx);
    if (string_equals(section, ".nv.global"))
        return NULL;
    PtxInitializer *initializer = ARENA_NEW(&elf->module->arena, PtxInitializer);
    if (!string_equals(section, ".nv.global.init"))
        return initializer;
    uint64_t offset = elf->sections[symbol->st_shndx].sh_offset + symbol->st_value;
    if (holds(elf, offset, symbol->st_size))
        *initializer =
            (PtxInitializer){(const uint8_t *)elf->bytes->bytes + offset, symbol->st_size, {0}};
    return initializer;
}

static void add_variable(Elf *elf, const Elf64_Sym *symbol, const char *name)
{
    PtxModule *module = elf->module;
    PtxVariable variable = byte_array(symbol->st_size);
    variable.name = name;
    variable.index = (uint32_t)module->variables.count;
    variable.space = space_of(elf, symbol);
    variable.linkage = linkage_of(symbol);
    variable.initializer = initializer_of(elf, symbol);
    if (variable.space == PTX_GENERIC)
        return;
    PtxVariable *added = arena_copy(&module->arena, &variable, sizeof variable);
    *LIST_ADD(&module->arena, &module->variables) = added;
    map_put(&module->variables_by_name, &module->arena, name, added);
}

static bool add_symbol(Elf *elf, const Elf64_Sym *symbol, const char *name)
{
    // What is weak and undefined is the loader's to supply.
    bool is_optional = symbol->st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbol->st_info) == STB_WEAK;
    if (!name[0] || name[0] == '.' || is_optional || ptx_find_function(elf->module, name) ||
        ptx_find_variable(elf->module, name))
        return true;
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    if (type == STT_OBJECT || type == SYMBOL_CUDA_OBJECT)
        add_variable(elf, symbol, name);
    return type != STT_FUNC || add_function(elf, symbol, name);
}

static bool read_symbols(Elf *elf)
{
    const Elf64_Shdr *table = map_get(&elf->sections_by_name, ".symtab");
    if (!table || table->sh_link >= elf->section_count ||
        !holds(elf, table->sh_offset, table->sh_size))
        return false;
    for (uint64_t at = 0; at + sizeof(Elf64_Sym) <= table->sh_size; at += sizeof(Elf64_Sym)) {
        Elf64_Sym symbol;
        if (!copy_out(elf, table->sh_offset + at, &symbol, sizeof symbol) ||
            !add_symbol(elf, &symbol,
                        string_at(elf, &elf->sections[table->sh_link], symbol.st_name)))
            return false;
    }
    return true;
}

bool cubin_read(const char *path, const Text *bytes, PtxModule *module, Error *error)
{
    Elf elf = {.bytes = bytes, .module = module};
    Elf64_Ehdr header;
    if (!copy_out(&elf, 0, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return INVALID(error, NOWHERE, "'%s' is not a cubin; make one with nvcc -cubin", path);
    if (header.e_machine != MACHINE_CUDA || header.e_ident[EI_CLASS] != ELFCLASS64)
        return INVALID(error, NOWHERE,
                       "'%s' is not 64-bit GPU code; compile with nvcc -ptx, -cubin or -fatbin, or "
                       "take the PTX out of a host program with cuobjdump -xptx all",
                       path);
    module->path = arena_string(&module->arena, path);
    module->text = "";
    module->address_size = 64;
    elf.is_relocatable = header.e_type == ET_REL;
    bool has_wide_flags = header.e_ident[EI_ABIVERSION] >= FIRST_WIDE_FLAGS_ABI;
    module->arch = header.e_flags >> (has_wide_flags ? 8 : 0) & 0xFF;
    module->target = arena_printf(&module->arena, "sm_%u", module->arch);
    return (read_sections(&elf, &header) && read_symbols(&elf) && !is_exhausted(&elf)) ||
           INVALID(error, NOWHERE, "the cubin '%s' is damaged or cut short; build it again", path);
}
