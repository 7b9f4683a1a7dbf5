#include "spec/schema.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/suggest.h"

enum { SHOWN_BYTES = 60 };

// clang-format off
#define SECTION(kind, ...) [kind] = {kind, __VA_ARGS__}
static const SectionRule SECTIONS[SECTION_KIND_COUNT] = {
    SECTION(SECTION_MODULE, SECTION_MAY_BE_NAMED | SECTION_ONCE | SECTION_ONCE_PER_NAME,
            "module", "the code to load", " ptx source program "),
    SECTION(SECTION_VARS, SECTION_USER_KEYS,
            "vars", "named numbers and text, which -D can override", " variables defines "),
    SECTION(SECTION_TYPES, SECTION_USER_KEYS,
            "types", "structs", " struct structs "),
    SECTION(SECTION_BUFFERS, SECTION_USER_KEYS,
            "buffers", "arrays in device memory", " arrays inputs data memory "),
    SECTION(SECTION_CONSTANTS, SECTION_USER_KEYS | SECTION_MAY_BE_NAMED | SECTION_ONCE_PER_NAME,
            "constants", "values for __constant__ and __device__ variables", " symbols globals const "),
    SECTION(SECTION_TEXTURE, SECTION_NEEDS_NAME,
            "texture", "a buffer as a texture object", " tex sampler "),
    SECTION(SECTION_SURFACE, SECTION_NEEDS_NAME,
            "surface", "a buffer as a surface object", " surf "),
    SECTION(SECTION_TENSORMAP, SECTION_NEEDS_NAME,
            "tensormap", "a buffer as a TMA tensor map", " tma descriptor "),
    SECTION(SECTION_TEST, SECTION_ONCE,
            "test", "time limit, tags and what the spec needs", NULL),
    SECTION(SECTION_SWEEP, SECTION_USER_KEYS | SECTION_ONCE,
            "sweep", "lists of values for vars", " matrix "),
    SECTION(SECTION_LAUNCH, SECTION_MAY_BE_NAMED,
            "launch", "runs a kernel", " kernel run call "),
    SECTION(SECTION_SET, SECTION_USER_KEYS,
            "set", "rewrites buffers or symbols between launches", NULL),
    SECTION(SECTION_HOST, SECTION_MAY_BE_NAMED,
            "host", "runs a C, C++ or Python function on the buffers", " reference ref cpu python "),
    SECTION(SECTION_REPEAT, SECTION_MAY_BE_NAMED,
            "repeat", "repeats the steps up to its [end]", " loop for "),
    SECTION(SECTION_END, 0,
            "end", "closes a [repeat]", " endrepeat end-repeat /repeat "),
    SECTION(SECTION_EXPECT, SECTION_NEEDS_NAME | SECTION_AFTER_LAUNCH,
            "expect", "checks a buffer or symbol", " check assert verify "),
    SECTION(SECTION_EXPECT_STDOUT, SECTION_AFTER_LAUNCH,
            "expect-stdout", "checks what the kernels printed", " stdout expect-output "),
    SECTION(SECTION_EXPECT_ERROR, SECTION_AFTER_LAUNCH,
            "expect-error", "the launch above must fault", " expect-fault "),
    SECTION(SECTION_EXPECT_COUNTS, SECTION_AFTER_LAUNCH,
            "expect-counts", "checks what the launch above costs", " counts expect-count expect-counters "),
    SECTION(SECTION_OUTPUT, SECTION_AFTER_LAUNCH,
            "output", "prints or saves values", " print save "),
};

static const KeyRule KEYS[] = {
    {SECTION_MODULE, KEY_REQUIRED, "file", "one or more .ptx, .cubin, .fatbin or .cu files", " path ptx source src "},
    {SECTION_MODULE, KEY_MAY_BE_EMPTY, "options", "for compiling .cu files", " flags cflags "},
    {SECTION_MODULE, KEY_OPTIONAL, "compiler", "auto, nvrtc or nvcc", NULL},
    {SECTION_MODULE, KEY_OPTIONAL, "maxregs", "the most registers a thread may use", " maxrregcount registers "},
    {SECTION_MODULE, KEY_OPTIONAL, "heap", "bytes for the kernels' malloc", NULL},
    {SECTION_MODULE, KEY_OPTIONAL, "stack", "bytes of stack for each thread", NULL},
    {SECTION_MODULE, KEY_OPTIONAL, "printf", "bytes for the kernels' printf", NULL},
    {SECTION_MODULE, KEY_OPTIONAL, "accept_races", "lines whose races are known, as kernel.cu:14", " accept accept_race races known_races allow_races ignore_races suppress "},

    {SECTION_TEXTURE, KEY_REQUIRED, "buffer", "the buffer that holds the texels", " data source "},
    {SECTION_TEXTURE, KEY_OPTIONAL, "memory", "array, or linear for tex1Dfetch", " resource restype "},
    {SECTION_TEXTURE, KEY_OPTIONAL, "filter", "point or linear", " filtermode "},
    {SECTION_TEXTURE, KEY_OPTIONAL, "coordinates", "texels or normalized", " normalized normalizedcoords coords "},
    {SECTION_TEXTURE, KEY_OPTIONAL, "address", "clamp, wrap, mirror or border", " addressmode "},
    {SECTION_TEXTURE, KEY_OPTIONAL, "border", "the value outside, for address = border", " bordercolor "},
    {SECTION_TEXTURE, KEY_OPTIONAL, "read", "element, or normalized for integers as floats", " readmode "},

    {SECTION_SURFACE, KEY_REQUIRED, "buffer", "the buffer that is read and written", " data source "},

    {SECTION_TENSORMAP, KEY_REQUIRED, "buffer", "the buffer that holds the tensor", " data source tensor "},
    {SECTION_TENSORMAP, KEY_REQUIRED, "box", "the elements of one copy, along each axis", " tile boxdim block_shape "},
    {SECTION_TENSORMAP, KEY_OPTIONAL, "view", "the tensor's type and shape, if not the buffer's", " shape type "},
    {SECTION_TENSORMAP, KEY_OPTIONAL, "offset", "the byte of the buffer at which the tensor starts", NULL},
    {SECTION_TENSORMAP, KEY_OPTIONAL, "strides", "elements from one index to the next, for each axis", " stride pitch "},
    {SECTION_TENSORMAP, KEY_OPTIONAL, "swizzle", "none, 32, 64 or 128 bytes", NULL},
    {SECTION_TENSORMAP, KEY_OPTIONAL, "promotion", "into the L2 cache: none, 64, 128 or 256 bytes", " l2 l2promotion "},
    {SECTION_TENSORMAP, KEY_OPTIONAL, "fill", "zero or nan, for what lies outside", " oob oobfill "},

    {SECTION_TEST, KEY_OPTIONAL, "timeout", "the time limit in seconds", NULL},
    {SECTION_TEST, KEY_MAY_BE_EMPTY, "tags", "words that --tag selects by", " labels "},
    {SECTION_TEST, KEY_OPTIONAL, "check", "false to run as under --no-check", NULL},
    {SECTION_TEST, KEY_OPTIONAL, "device", "gpu or cpu: skipped on the other", NULL},
    {SECTION_TEST, KEY_OPTIONAL, "arch", "the least compute capability, as in 90; 90a for that one alone", " sm cc "},

    {SECTION_SWEEP, KEY_OPTIONAL, "where", "which combinations count", NULL},

    {SECTION_LAUNCH, KEY_OPTIONAL, "module", "which [module], where there are several", NULL},
    {SECTION_LAUNCH, KEY_OPTIONAL, "kernel", "by source or mangled name", " name function entry "},
    {SECTION_LAUNCH, KEY_ALTERNATIVE, "grid", "the number of blocks, on 1 to 3 axes", " blocks griddim grid_dim grid_size "},
    {SECTION_LAUNCH, KEY_ALTERNATIVE, "threads", "the number of threads in all, rounded up to blocks", NULL},
    {SECTION_LAUNCH, KEY_OPTIONAL, "block", "threads in a block, on 1 to 3 axes", " blockdim block_dim block_size "},
    {SECTION_LAUNCH, KEY_OPTIONAL, "shared", "bytes of dynamic shared memory", " smem shmem shared_mem shared_memory "},
    {SECTION_LAUNCH, KEY_MAY_BE_EMPTY, "params", "the kernel's arguments, in order or as .NAME = VALUE", " args arguments parameters "},
    {SECTION_LAUNCH, KEY_OPTIONAL, "when", "a condition, without which it does not run", " if condition where "},
    {SECTION_LAUNCH, KEY_OPTIONAL, "cluster", "blocks in a cluster, on 1 to 3 axes", NULL},
    {SECTION_LAUNCH, KEY_OPTIONAL, "cooperative", "true where the grid synchronises", NULL},
    {SECTION_LAUNCH, KEY_OPTIONAL, "bytes", "memory traffic of one launch, for GB/s", NULL},
    {SECTION_LAUNCH, KEY_OPTIONAL, "flops", "operations of one launch, for FLOP/s", NULL},

    {SECTION_HOST, KEY_REQUIRED, "file", "a .c, .cpp, .cu or .py file", " path source src script "},
    {SECTION_HOST, KEY_REQUIRED, "function", "the function to call", " name func kernel entry call "},
    {SECTION_HOST, KEY_MAY_BE_EMPTY, "params", "its arguments", " args arguments parameters "},
    {SECTION_HOST, KEY_OPTIONAL, "result", "a buffer for what it returns", " returns return output "},
    {SECTION_HOST, KEY_MAY_BE_EMPTY, "options", "-D, -I and -std for compiling it", " flags cflags "},

    {SECTION_REPEAT, KEY_REQUIRED, "count", "how many times", " times n iterations "},

    {SECTION_EXPECT, KEY_ALTERNATIVE, "equals", "a formula, list, file or other buffer", " value values expected want "},
    {SECTION_EXPECT, KEY_ALTERNATIVE, "holds", "a condition for each element", " condition "},
    {SECTION_EXPECT, KEY_OPTIONAL, "atol", "the absolute tolerance", " tolerance eps epsilon "},
    {SECTION_EXPECT, KEY_OPTIONAL, "rtol", "the relative tolerance", NULL},
    {SECTION_EXPECT, KEY_OPTIONAL, "ulp", "the tolerance in units of the last place", NULL},
    {SECTION_EXPECT, KEY_OPTIONAL, "nan", "equal to let NaN match NaN", " equal_nan "},
    {SECTION_EXPECT, KEY_OPTIONAL, "where", "which elements count", " mask if "},
    {SECTION_EXPECT, KEY_OPTIONAL, "vacuous", "true, or a condition, where it is meant to check nothing", " trivial "},

    {SECTION_EXPECT_STDOUT, KEY_ALTERNATIVE, "equals", "all of the text, or a file that holds it", " text "},
    {SECTION_EXPECT_STDOUT, KEY_ALTERNATIVE, "contains", "a part of the text", NULL},
    {SECTION_EXPECT_STDOUT, KEY_OPTIONAL, "order", "any to compare lines in any order", NULL},
    {SECTION_EXPECT_STDOUT, KEY_OPTIONAL, "vacuous", "true, or a condition, where it is meant to check nothing", " trivial "},

    {SECTION_EXPECT_ERROR, KEY_OPTIONAL, "kind", "the kind of fault, such as out-of-bounds", " type error "},
    {SECTION_EXPECT_ERROR, KEY_OPTIONAL, "vacuous", "true, or a condition, where it is meant to check nothing", " trivial "},

    {SECTION_EXPECT_COUNTS, KEY_REQUIRED, "holds", "a condition on counts, as in shared_load_bank_conflicts == 0", " condition equals "},

    {SECTION_OUTPUT, KEY_REQUIRED, "values", "buffers, symbols or formulas, a column each", " columns buffer buffers "},
    {SECTION_OUTPUT, KEY_OPTIONAL, "where", "which rows count", " mask if "},
    {SECTION_OUTPUT, KEY_OPTIONAL, "file", "a .npy, .bin, .csv, .png or .svg file to write", " path "},
};
// clang-format on

const SectionRule *schema_section(SectionKind kind)
{
    return &SECTIONS[kind];
}

const char *section_kind_name(SectionKind kind)
{
    return SECTIONS[kind].word;
}

const SectionRule *schema_find_section(const char *word, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(SECTIONS); i++) {
        if (strlen(SECTIONS[i].word) == length && strncasecmp(SECTIONS[i].word, word, length) == 0)
            return &SECTIONS[i];
    }
    return NULL;
}

const KeyRule *schema_next_key(SectionKind kind, const KeyRule *previous)
{
    for (const KeyRule *rule = previous ? previous + 1 : KEYS; rule < KEYS + COUNT_OF(KEYS);
         rule++) {
        if (rule->section == kind)
            return rule;
    }
    return NULL;
}

const KeyRule *schema_find_key(SectionKind kind, const char *key)
{
    const KeyRule *rule = schema_next_key(kind, NULL);
    while (rule && strcasecmp(rule->key, key) != 0)
        rule = schema_next_key(kind, rule);
    return rule;
}

// A known mistake beats any likeness of spelling.
static void offer(Suggestion *suggestion, const char *word, const char *mistaken_for)
{
    char padded[SHOWN_BYTES];
    snprintf(padded, sizeof padded, " %s ", suggestion->typed);
    if (mistaken_for && strcasestr(mistaken_for, padded))
        *suggestion = (Suggestion){suggestion->typed, word, 0};
    else
        suggestion_offer(suggestion, word);
}

bool schema_refuse_section(const char *word, Location where, Error *error)
{
    error_set(error, STATUS_INVALID, where, "unknown section [%.*s]", SHOWN_BYTES, word);
    Suggestion suggestion = {.typed = word};
    for (size_t i = 0; i < COUNT_OF(SECTIONS); i++)
        offer(&suggestion, SECTIONS[i].word, SECTIONS[i].mistaken_for);
    if (suggestion_append(&suggestion, error))
        return false;
    error_append(error, "; the sections are:");
    for (size_t i = 0; i < COUNT_OF(SECTIONS); i++)
        error_append(error, "\n%-14s %s", SECTIONS[i].word, SECTIONS[i].help);
    return false;
}

// Names the sections that do have this key, since a header may have been forgotten.
static bool append_homes(const char *key, Error *error)
{
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(KEYS); i++) {
        if (strcasecmp(KEYS[i].key, key) == 0) {
            error_append(error, "%s [%s]", found ? " or" : "; it belongs in",
                         SECTIONS[KEYS[i].section].word);
            found = true;
        }
    }
    return found;
}

bool schema_refuse_key(SectionKind kind, const char *key, Location where, Error *error)
{
    error_set(error, STATUS_INVALID, where, "unknown key '%.*s' in [%s]", SHOWN_BYTES, key,
              SECTIONS[kind].word);
    const KeyRule *first = schema_next_key(kind, NULL);
    Suggestion suggestion = {.typed = key};
    for (const KeyRule *rule = first; rule; rule = schema_next_key(kind, rule))
        offer(&suggestion, rule->key, rule->mistaken_for);
    if (append_homes(key, error) || suggestion_append(&suggestion, error))
        return false;
    error_append(error, first ? "; its keys are:" : "; it takes no keys");
    for (const KeyRule *rule = first; rule; rule = schema_next_key(kind, rule))
        error_append(error, "\n%-12s %s", rule->key, rule->help);
    return false;
}
