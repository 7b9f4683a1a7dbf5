#include "ptx/isa/targets.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

unsigned ptx_version_parse(const char *text)
{
    return 10 * (unsigned)(text[0] - '0') + (unsigned)(text[2] - '0');
}

bool ptx_version_exists(unsigned version)
{
    static const unsigned LAST_MINORS[] = {0, 5, 3, 2, 3, 1, 5, 8, 8, 0}; // by major
    return version >= 10 && version <= PTX_ISA_VERSION && version % 10 <= LAST_MINORS[version / 10];
}

PtxTarget ptx_target_parse(const char *name)
{
    enum { LARGEST_ARCH = 9999 };
    const char *digits = strchr(name, '_') + 1;
    char *end = NULL;
    unsigned long arch = strtoul(digits, &end, 10);
    if (*digits == '0' || arch > LARGEST_ARCH || (end[0] && end[1]))
        return (PtxTarget){0};
    return (PtxTarget){(unsigned)arch, end[0]};
}

unsigned ptx_target_version(PtxTarget target)
{
    // The versions from which ptxas takes sm_N, sm_Na and sm_Nf.
    static const struct {
        unsigned arch, plain, specific, family;
    } TARGETS[] = {
        {10, 10, 0, 0},    {11, 10, 0, 0},    {12, 12, 0, 0},    {13, 12, 0, 0},
        {20, 20, 0, 0},    {21, 20, 0, 0},    {30, 30, 0, 0},    {32, 40, 0, 0},
        {35, 31, 0, 0},    {37, 41, 0, 0},    {50, 40, 0, 0},    {52, 41, 0, 0},
        {53, 42, 0, 0},    {60, 50, 0, 0},    {61, 50, 0, 0},    {62, 50, 0, 0},
        {70, 51, 0, 0},    {72, 61, 0, 0},    {75, 63, 0, 0},    {80, 70, 0, 0},
        {82, 62, 0, 0},    {86, 71, 0, 0},    {87, 74, 0, 0},    {88, 73, 0, 0},
        {89, 78, 0, 0},    {90, 78, 80, 0},   {100, 86, 86, 88}, {101, 86, 86, 88},
        {103, 88, 88, 88}, {110, 90, 90, 90}, {120, 87, 87, 88}, {121, 88, 88, 88},
    };
    for (size_t i = 0; i < COUNT_OF(TARGETS); i++) {
        if (TARGETS[i].arch != target.arch)
            continue;
        if (target.suffix == 'a')
            return TARGETS[i].specific;
        if (target.suffix == 'f')
            return TARGETS[i].family;
        return target.suffix ? 0 : TARGETS[i].plain;
    }
    return 0;
}

bool ptx_target_includes(PtxTarget target, PtxTarget wanted)
{
    // ISA 9.0 renamed sm_101.
    unsigned arch = target.arch == 101 ? 110 : target.arch;
    if (wanted.suffix == 'a')
        return target.suffix == 'a' && arch == wanted.arch;
    if (wanted.suffix == 'f' && (!target.suffix || arch / 10 != wanted.arch / 10))
        return false;
    return arch >= wanted.arch;
}

unsigned ptx_target_shared_limit(PtxTarget target)
{
    if (target.suffix != 'a')
        return 48 << 10;
    return target.arch / 10 == 12 ? 99 << 10 : 227 << 10;
}

const PtxSpecialRegister PTX_SPECIAL_REGISTERS[] = {
    {"%tid", 32, 16, 4, 10, 10, 0, NULL},
    {"%ntid", 32, 16, 4, 10, 10, 0, NULL},
    {"%ctaid", 32, 16, 4, 10, 10, 0, NULL},
    {"%nctaid", 32, 16, 4, 10, 10, 0, NULL},
    {"%laneid", 32, 32, 1, 13, 10, 0, NULL},
    {"%warpid", 32, 32, 1, 13, 10, 0, NULL},
    {"%nwarpid", 32, 32, 1, 20, 20, 0, NULL},
    {"%smid", 32, 32, 1, 13, 10, 0, NULL},
    {"%nsmid", 32, 32, 1, 20, 20, 0, NULL},
    {"%gridid", 64, 16, 1, 10, 10, 0, NULL},
    {"%lanemask_eq", 32, 32, 1, 20, 20, 0, NULL},
    {"%lanemask_le", 32, 32, 1, 20, 20, 0, NULL},
    {"%lanemask_lt", 32, 32, 1, 20, 20, 0, NULL},
    {"%lanemask_ge", 32, 32, 1, 20, 20, 0, NULL},
    {"%lanemask_gt", 32, 32, 1, 20, 20, 0, NULL},
    {"%clock", 32, 32, 1, 10, 10, 0, NULL},
    {"%clock_hi", 32, 32, 1, 50, 20, 0, NULL},
    {"%clock64", 64, 64, 1, 20, 20, 0, NULL},
    {"%globaltimer", 64, 64, 1, 31, 30, 0, NULL},
    {"%globaltimer_lo", 32, 32, 1, 31, 30, 0, NULL},
    {"%globaltimer_hi", 32, 32, 1, 31, 30, 0, NULL},
    {"%is_explicit_cluster", 1, 1, 1, 78, 90, 0, NULL},
    {"%clusterid", 32, 32, 4, 78, 90, 0, NULL},
    {"%nclusterid", 32, 32, 4, 78, 90, 0, NULL},
    {"%cluster_ctaid", 32, 32, 4, 78, 90, 0, NULL},
    {"%cluster_nctaid", 32, 32, 4, 78, 90, 0, NULL},
    {"%cluster_ctarank", 32, 32, 1, 78, 90, 0, NULL},
    {"%cluster_nctarank", 32, 32, 1, 78, 90, 0, NULL},
    {"%total_smem_size", 32, 32, 1, 41, 20, 0, NULL},
    {"%dynamic_smem_size", 32, 32, 1, 41, 20, 0, NULL},
    {"%aggr_smem_size", 32, 32, 1, 81, 90, 0, NULL},
    {"%reserved_smem_offset_begin", 32, 32, 1, 76, 80, 0, NULL},
    {"%reserved_smem_offset_end", 32, 32, 1, 76, 80, 0, NULL},
    {"%reserved_smem_offset_cap", 32, 32, 1, 76, 80, 0, NULL},
    {"%reserved_smem_offset_", 32, 32, 1, 76, 80, 2, ""},
    {"%current_graph_exec", 64, 64, 1, 80, 50, 0, NULL},
    {"%envreg", 32, 32, 1, 21, 10, 32, ""},
    {"%pm", 32, 32, 1, 13, 10, 4, ""},
    {"%pm", 32, 32, 1, 30, 20, 8, ""},
    {"%pm", 64, 64, 1, 40, 50, 8, "_64"},
};

const size_t PTX_SPECIAL_REGISTER_COUNT = COUNT_OF(PTX_SPECIAL_REGISTERS);

static bool has_name(const PtxSpecialRegister *special, const char *name)
{
    if (!string_starts_with(name, special->name))
        return false;
    const char *rest = name + strlen(special->name);
    if (!special->numbered)
        return !*rest;
    char *end = NULL;
    return strtoul(rest, &end, 10) < special->numbered && end > rest &&
           string_equals(end, special->tail);
}

const PtxSpecialRegister *ptx_special_register(const char *name)
{
    for (size_t i = 0; i < PTX_SPECIAL_REGISTER_COUNT; i++) {
        if (has_name(&PTX_SPECIAL_REGISTERS[i], name))
            return &PTX_SPECIAL_REGISTERS[i];
    }
    return NULL;
}
