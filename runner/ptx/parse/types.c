#include "ptx/parse/types.h"

#include <stdbool.h>
#include <string.h>

static const PtxTypeInfo TYPES[PTX_TYPE_COUNT] = {[PTX_NO_TYPE] = {"", 0, 0, 0, PTX_CLASS_NONE},
#define X(id, name, bits, elements, class)                                                         \
    [PTX_##id] = {name, bits, ((bits) + 7) / 8, elements, PTX_CLASS_##class},
                                                  PTX_TYPES(X)
#undef X
};

static const char *const SPACES[PTX_SPACE_COUNT] = {
    [PTX_GENERIC] = "generic", [PTX_REG] = "reg",       [PTX_GLOBAL] = "global",
    [PTX_CONST] = "const",     [PTX_SHARED] = "shared", [PTX_LOCAL] = "local",
    [PTX_PARAM] = "param",     [PTX_TEX] = "tex",
};

static bool is_named(const char *known, const char *name, size_t length)
{
    return length && known[0] == name[0] && strncmp(known, name, length) == 0 && !known[length];
}

const PtxTypeInfo *ptx_type_info(PtxType type)
{
    return &TYPES[type];
}

// Every modifier of every instruction is looked up, most of them several times. With constant
// lengths, each comparison compiles to one of words.
PtxType ptx_type_find_slice(const char *name, size_t length)
{
#define X(id, text, bits, elements, class)                                                         \
    if (length == sizeof(text) - 1 && memcmp(name, text, sizeof(text) - 1) == 0)                   \
        return PTX_##id;
    PTX_TYPES(X)
#undef X
    return PTX_NO_TYPE;
}

PtxType ptx_type_find(const char *name)
{
    return ptx_type_find_slice(name, strlen(name));
}

bool ptx_type_is_fundamental(PtxType type)
{
    const PtxTypeInfo *info = &TYPES[type];
    if (info->kind == PTX_CLASS_FLOAT)
        return type == PTX_F16 || type == PTX_F16X2 || type == PTX_F32 || type == PTX_F64;
    return type == PTX_PRED || (info->elements == 1 && info->bits >= 8 && info->bits <= 128);
}

const char *ptx_space_name(PtxSpace space)
{
    return SPACES[space];
}

PtxSpace ptx_space_find_slice(const char *name, size_t length)
{
    const char *suffix = memchr(name, ':', length);
    if (suffix)
        length = (size_t)(suffix - name);
    for (PtxSpace space = PTX_GENERIC + 1; space < PTX_SPACE_COUNT; space++) {
        if (is_named(SPACES[space], name, length))
            return space;
    }
    return PTX_GENERIC;
}

PtxSpace ptx_space_find(const char *name)
{
    return ptx_space_find_slice(name, strlen(name));
}
