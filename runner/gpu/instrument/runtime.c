#include "gpu/instrument/runtime.h"

#include <string.h>

// In the texts below, $ stands for a prefix that keeps a name apart from the module's own, which
// the assembler may otherwise prefer. <NAME> stands for one of these.
typedef struct Constant {
    const char *name;
    uint64_t value;
} Constant;

static const Constant CONSTANTS[] = {
    {"regions", offsetof(CheckState, regions)},
    {"reports", offsetof(CheckState, reports)},
    {"tallies", offsetof(CheckState, tallies)},
    {"heap", offsetof(CheckState, heap)},
    {"heap_granules", offsetof(CheckState, heap_granules)},
    {"region_count", offsetof(CheckState, region_count)},
    {"slot_count", offsetof(CheckState, slot_count)},
    {"is_lenient", offsetof(CheckState, is_lenient)},
    {"slots", offsetof(CheckState, slots)},
    {"slot_size", sizeof(CheckSlot)},
    {"region_size", sizeof(CheckRegion)},
    {"extent", offsetof(CheckRegion, extent)},
    {"heap_end", offsetof(CheckHeap, end)},
    {"live_bytes", offsetof(CheckHeap, live_bytes)},
    {"granule", CHECK_HEAP_GRANULE},
    {"granule_bits", CHECK_HEAP_GRANULE_BITS},
    {"granule_mask", CHECK_HEAP_GRANULE - 1},
    {"tally_size", sizeof(CheckTally)},
    {"best_rank", offsetof(CheckTally, best_rank)},
    {"fatal_site", offsetof(CheckReports, fatal_site)},
    {"sites", offsetof(CheckReports, sites)},
    {"report_size", sizeof(CheckReport)},
    {"value_size", CHECK_PIECES_PER_VALUE * sizeof(uint64_t)},
    {"pieces", CHECK_PIECES_PER_VALUE},
    {"piece_bits", CHECK_PIECE_BITS},
    {"piece_mask", (1 << CHECK_PIECE_BITS) - 1},
    {"first_rank", CHECK_FIRST_RANK},
    {"thread_bits", CHECK_THREAD_BITS},
    {"shared_mask", (1 << CHECK_SHARED_BITS) - 1},
    {"shared_tag", CHECK_SHARED_TAG},
    {"generic", PTX_GENERIC},
    {"global", PTX_GLOBAL},
    {"shared", PTX_SHARED},
    {"local", PTX_LOCAL},
};

// clang-format off
// Counts a fault at the site, and keeps the details that its lowest thread gives.
static const char RECORD_HEAD[] =
    "$record_<N>(.reg .b32 %site, .reg .b64 %at, .reg .b64 %base, .reg .b32 %size, "
    ".reg .b32 %space)";
static const char RECORD[] =
    ".reg .pred %p; .reg .b32 %i, %n, %thread; .reg .b64 %t, %u, %rank, %to, %last;\n"
    "ld.global.u64 %to, [<state>+<tallies>];\n"
    "mad.wide.u32 %to, %site, <tally_size>, %to;\n"
    "red.global.add.u64 [%to], 1;\n"
    "mov.u32 %i, %ctaid.z; mov.u32 %n, %nctaid.y; mov.u32 %thread, %ctaid.y;\n"
    "mad.lo.u32 %i, %i, %n, %thread;\n"
    "mov.u32 %n, %ctaid.x; cvt.u64.u32 %rank, %n; mov.u32 %n, %nctaid.x;\n"
    "mad.wide.u32 %rank, %i, %n, %rank;\n"
    "mov.u32 %thread, %tid.z; mov.u32 %n, %ntid.y; mov.u32 %i, %tid.y;\n"
    "mad.lo.u32 %thread, %thread, %n, %i;\n"
    "mov.u32 %n, %ntid.x; mov.u32 %i, %tid.x;\n"
    "mad.lo.u32 %thread, %thread, %n, %i;\n"
    "shl.b64 %rank, %rank, <thread_bits>; cvt.u64.u32 %t, %thread; add.u64 %rank, %rank, %t;\n"
    "sub.u64 %rank, <first_rank>, %rank;\n"
    // Only a thread's first fault counts, and only if no lower thread has had one.
    "ld.volatile.global.u64 %t, [%to+<best_rank>];\n"
    "setp.ge.u64 %p, %t, %rank; @%p ret;\n"
    "atom.global.max.u64 %t, [%to+<best_rank>], %rank;\n"
    "setp.ge.u64 %p, %t, %rank; @%p ret;\n"
    "ld.global.u64 %to, [<state>+<reports>];\n"
    "st.volatile.global.u32 [%to], 1;\n"
    "mad.wide.u32 %to, %site, <report_size>, %to;\n"
    "shl.b64 %rank, %rank, <piece_bits>;\n"
    "mov.b64 %last, {%size, %space};\n"
    "mov.u32 %i, 0;\n"
    "$piece:\n"
    "mul.lo.u32 %n, %i, <piece_bits>;\n"
    "shr.u64 %t, %at, %n; and.b64 %t, %t, <piece_mask>; or.b64 %t, %t, %rank;\n"
    "red.global.max.u64 [%to+<sites>], %t;\n"
    "add.u64 %u, %to, <value_size>;\n"
    "shr.u64 %t, %base, %n; and.b64 %t, %t, <piece_mask>; or.b64 %t, %t, %rank;\n"
    "red.global.max.u64 [%u+<sites>], %t;\n"
    "add.u64 %u, %u, <value_size>;\n"
    "shr.u64 %t, %last, %n; and.b64 %t, %t, <piece_mask>; or.b64 %t, %t, %rank;\n"
    "red.global.max.u64 [%u+<sites>], %t;\n"
    "add.u64 %to, %to, 8; add.u32 %i, %i, 1;\n"
    "setp.lt.u32 %p, %i, <pieces>; @%p bra $piece;\n"
    "membar.sys;\n";

// The lowest thread may be stopped before it has reported, so every thread names the site.
static const char FATAL_HEAD[] = "$fatal_<N>(.reg .b32 %site)";
static const char FATAL[] =
    ".reg .b32 %number; .reg .b64 %to;\n"
    "ld.global.u64 %to, [<state>+<reports>];\n"
    "add.u32 %number, %site, 1;\n"
    "st.volatile.global.u32 [%to+<fatal_site>], %number;\n"
    "membar.sys;\n";

// The slow test of an address that was traced to no variable: its alignment, then a binary search
// of the regions, the heap's map, and the slots. Records a bad access and returns 1 for it.
static const char CHECK_HEAD[] =
    "(.reg .b32 %$bad) $check_<N>(.reg .b32 %site, .reg .b64 %address, .reg .b32 %size, "
    ".reg .b32 %mask, .reg .b32 %named)";
static const char CHECK[] =
    ".reg .pred %p, %q; .reg .b32 %space, %low, %high, %i, %j;\n"
    ".reg .b64 %at, %key, %n, %table, %t, %u, %start, %length;\n"
    "mov.u32 %$bad, 0; mov.u64 %at, %address; mov.u32 %space, %named; cvt.u64.u32 %n, %size;\n"
    "setp.ne.u32 %p, %space, <generic>; @%p bra $placed;\n"
    "mov.u32 %space, <local>;\n" // stands for each space whose bounds are not known here
    "isspacep.global %p, %at; @%p mov.u32 %space, <global>;\n"
    "isspacep.shared %p, %at; @!%p bra $placed;\n"
    "mov.u32 %space, <shared>; cvta.to.shared.u64 %at, %at;\n"
    "$placed:\n"
    "cvt.u32.u64 %i, %at; and.b32 %i, %i, %mask;\n"
    "setp.ne.u32 %p, %i, 0; @%p bra $fail;\n"
    "setp.eq.u32 %p, %space, <local>; @%p ret;\n"
    "and.b64 %key, %at, <shared_mask>; or.b64 %key, %key, <shared_tag>;\n"
    "setp.eq.u32 %p, %space, <shared>; @%p bra $slots;\n"
    "mov.u64 %key, %at;\n"

    "ld.global.u64 %table, [<state>+<regions>];\n"
    "ld.global.u32 %high, [<state>+<region_count>];\n"
    "mov.u32 %low, 0;\n"
    "$search:\n"
    "setp.ge.u32 %p, %low, %high; @%p bra $heap;\n"
    "add.u32 %i, %low, %high; shr.u32 %i, %i, 1;\n"
    "mad.wide.u32 %t, %i, <region_size>, %table;\n"
    "ld.global.v2.u64 {%start, %length}, [%t];\n"
    "setp.lt.u64 %p, %at, %start; @%p mov.u32 %high, %i; @!%p add.u32 %low, %i, 1;\n"
    "sub.u64 %u, %at, %start; setp.ge.u64 %p, %u, %length; @%p bra $search;\n"
    "ld.global.v2.u64 {%start, %length}, [%t+<extent>];\n"
    "sub.u64 %u, %at, %start; setp.gt.u64 %p, %u, %length;\n"
    "sub.u64 %u, %length, %u; setp.lt.or.u64 %p, %u, %n, %p; @%p bra $fail;\n"
    "ret;\n"

    "$heap:\n"
    "ld.global.u64 %table, [<state>+<heap>];\n"
    "setp.eq.u64 %p, %table, 0; @%p bra $windows;\n"
    "ld.volatile.global.u64 %start, [%table]; not.b64 %start, %start;\n"
    "ld.volatile.global.u64 %length, [%table+<heap_end>];\n"
    "setp.lt.u64 %p, %at, %start; setp.ge.or.u64 %p, %at, %length, %p; @%p bra $windows;\n"
    "ld.global.u64 %u, [<state>+<heap_granules>]; sub.u64 %u, %u, 1;\n"
    // A heap so scattered that blocks could share a byte of the map is not judged.
    "sub.u64 %t, %length, %start; shr.u64 %t, %t, <granule_bits>;\n"
    "setp.ge.u64 %p, %t, %u; @%p ret;\n"
    "shr.u64 %t, %at, <granule_bits>; and.b64 %t, %t, %u; add.u64 %t, %t, %table;\n"
    "ld.volatile.global.u8 %i, [%t+<live_bytes>];\n"
    "setp.eq.u32 %p, %i, 0; @%p bra $unknown;\n"
    "add.u64 %key, %at, %n; sub.u64 %key, %key, 1;\n"
    "shr.u64 %t, %key, <granule_bits>; and.b64 %t, %t, %u; add.u64 %t, %t, %table;\n"
    "ld.volatile.global.u8 %i, [%t+<live_bytes>];\n"
    "cvt.u32.u64 %j, %key; and.b32 %j, %j, <granule_mask>;\n"
    "setp.ge.u32 %p, %j, %i; @%p bra $fail;\n"
    "ret;\n"

    // Constants and parameters have their generic addresses among the global ones.
    "$windows:\n"
    "isspacep.const %p, %at; <or_param>\n"
    "setp.eq.and.u32 %p, %named, <generic>, %p; @%p ret;\n"

    "$slots:\n"
    "ld.global.u32 %high, [<state>+<slot_count>];\n"
    "mov.u64 %table, <state>;\n"
    "$slot:\n"
    "setp.eq.u32 %p, %high, 0; @%p bra $missed;\n"
    "ld.global.v2.u64 {%start, %length}, [%table+<slots>];\n"
    "add.u64 %table, %table, <slot_size>; sub.u32 %high, %high, 1;\n"
    "and.b64 %length, %length, 0xFFFFFFFF;\n"
    "sub.u64 %u, %key, %start; setp.gt.u64 %p, %u, %length;\n"
    "sub.u64 %u, %length, %u; setp.lt.or.u64 %p, %u, %n, %p; @%p bra $slot;\n"
    "ret;\n"

    "$missed:\n"
    "setp.eq.u32 %p, %space, <shared>; @%p bra $fail;\n"
    "$unknown:\n"
    "ld.global.u32 %i, [<state>+<is_lenient>]; setp.ne.u32 %p, %i, 0; @%p ret;\n"
    "$fail:\n"
    "mov.u64 %t, 0;\n"
    "call $record_<N>, (%site, %at, %t, %size, %space);\n"
    "mov.u32 %$bad, 1;\n";

// Asks for a granule more than is wanted, so that no block starts where another ends.
static const char MALLOC_HEAD[] = "(.param .b64 $block) $malloc_<N>(.param .b64 $wanted)";
static const char MALLOC[] =
    ".reg .pred %p; .reg .b32 %live; .reg .b64 %size, %at, %heap, %mask, %t;\n"
    "ld.param.u64 %size, [$wanted]; max.u64 %size, %size, 1;\n"
    "add.u64 %t, %size, <granule>; max.u64 %t, %t, %size;\n"
    "{ .param .b64 $padded; .param .b64 $given; st.param.b64 [$padded], %t;\n"
    "call ($given), malloc, ($padded); ld.param.b64 %at, [$given]; }\n"
    "setp.eq.u64 %p, %at, 0; @%p bra $done;\n"
    "ld.global.u64 %heap, [<state>+<heap>];\n"
    "ld.global.u64 %mask, [<state>+<heap_granules>]; sub.u64 %mask, %mask, 1;\n"
    "add.u64 %t, %t, %at; red.global.max.u64 [%heap+<heap_end>], %t;\n"
    "not.b64 %t, %at; red.global.max.u64 [%heap], %t;\n"
    "{ .reg .b64 %granule; shr.u64 %granule, %at, <granule_bits>;\n"
    "$mark:\n"
    "min.u64 %t, %size, <granule>; cvt.u32.u64 %live, %t; sub.u64 %size, %size, %t;\n"
    "and.b64 %t, %granule, %mask; add.u64 %t, %t, %heap; add.u64 %granule, %granule, 1;\n"
    "st.volatile.global.u8 [%t+<live_bytes>], %live;\n"
    "setp.ne.u64 %p, %size, 0; @%p bra $mark; }\n"
    "membar.gl;\n"
    "$done:\n"
    "st.param.b64 [$block], %at;\n";

// A block starts at a live granule that follows a dead one. Any other address is recorded, not freed.
static const char FREE_HEAD[] = "$free_<N>(.param .b64 $block, .param .b32 $place)";
static const char FREE[] =
    ".reg .pred %p; .reg .b32 %live, %site; .reg .b64 %at, %heap, %mask, %granule, %t, %u;\n"
    "ld.param.u64 %at, [$block];\n"
    "setp.eq.u64 %p, %at, 0; @%p ret;\n"
    "ld.global.u64 %heap, [<state>+<heap>];\n"
    "ld.global.u64 %mask, [<state>+<heap_granules>]; sub.u64 %mask, %mask, 1;\n"
    "ld.volatile.global.u64 %t, [%heap]; not.b64 %t, %t;\n"
    "ld.volatile.global.u64 %u, [%heap+<heap_end>];\n"
    "setp.lt.u64 %p, %at, %t; setp.ge.or.u64 %p, %at, %u, %p; @%p bra $unknown;\n"
    "sub.u64 %t, %u, %t; shr.u64 %t, %t, <granule_bits>;\n"
    "setp.ge.u64 %p, %t, %mask; @%p bra $pass;\n"
    "and.b64 %t, %at, <granule_mask>; setp.ne.u64 %p, %t, 0; @%p bra $unknown;\n"
    "shr.u64 %granule, %at, <granule_bits>;\n"
    "sub.u64 %t, %granule, 1; and.b64 %t, %t, %mask; add.u64 %t, %t, %heap;\n"
    "ld.volatile.global.u8 %live, [%t+<live_bytes>]; setp.ne.u32 %p, %live, 0; @%p bra $unknown;\n"
    "and.b64 %t, %granule, %mask; add.u64 %t, %t, %heap;\n"
    "ld.volatile.global.u8 %live, [%t+<live_bytes>]; setp.eq.u32 %p, %live, 0; @%p bra $unknown;\n"
    "$unmark:\n"
    "st.volatile.global.u8 [%t+<live_bytes>], 0;\n"
    "add.u64 %granule, %granule, 1; and.b64 %t, %granule, %mask; add.u64 %t, %t, %heap;\n"
    "ld.volatile.global.u8 %live, [%t+<live_bytes>]; setp.ne.u32 %p, %live, 0; @%p bra $unmark;\n"
    "membar.gl;\n"
    "bra $pass;\n"
    "$unknown:\n"
    "ld.global.u32 %live, [<state>+<is_lenient>]; setp.ne.u32 %p, %live, 0; @%p bra $pass;\n"
    "ld.param.u32 %site, [$place]; mov.u64 %t, 0;\n"
    "call $record_<N>, (%site, %at, %t, 0, <global>);\n"
    "ret;\n"
    "$pass:\n"
    "{ .param .b64 $freed; st.param.b64 [$freed], %at; call free, ($freed); }\n";

static const char ASSERT_HEAD[] =
    "$__assertfail_<N>(.param .b64 $text, .param .b64 $file, .param .b32 $line, "
    ".param .b64 $caller, .param .b64 $width, .param .b32 $place)";
static const char ASSERT[] =
    ".reg .b32 %site, %line; .reg .b64 %text, %file, %caller, %width, %none;\n"
    "ld.param.u32 %site, [$place]; mov.u64 %none, 0;\n"
    "ld.param.u64 %text, [$text]; ld.param.u64 %file, [$file]; ld.param.u32 %line, [$line];\n"
    "ld.param.u64 %caller, [$caller]; ld.param.u64 %width, [$width];\n"
    "call $record_<N>, (%site, %none, %none, 0, <generic>);\n"
    "call $fatal_<N>, (%site);\n"
    "{ .param .b64 $a; .param .b64 $b; .param .b32 $c; .param .b64 $d; .param .b64 $e;\n"
    "st.param.b64 [$a], %text; st.param.b64 [$b], %file; st.param.b32 [$c], %line;\n"
    "st.param.b64 [$d], %caller; st.param.b64 [$e], %width;\n"
    "call __assertfail, ($a, $b, $c, $d, $e); }\n";
// clang-format on

static void add_placeholder(const RuntimeNeeds *needs, const char *name, Text *out)
{
    enum { PARAM_WINDOW_VERSION = 77, PARAM_WINDOW_ARCH = 70 };
    if (string_equals(name, "N"))
        text_printf(out, "%u", needs->file);
    if (string_equals(name, "state"))
        text_add(out, CHECK_STATE_NAME);
    if (string_equals(name, "or_param") && needs->version >= PARAM_WINDOW_VERSION &&
        needs->arch >= PARAM_WINDOW_ARCH)
        text_add(out, "isspacep.param %q, %at; or.pred %p, %p, %q;");
    for (size_t i = 0; i < COUNT_OF(CONSTANTS); i++)
        if (string_equals(name, CONSTANTS[i].name))
            text_printf(out, "0x%llx", (unsigned long long)CONSTANTS[i].value);
}

static void expand(const RuntimeNeeds *needs, const char *text, Text *out)
{
    for (const char *open = NULL; (open = strpbrk(text, "<$"));) {
        text_append(out, text, (size_t)(open - text));
        if (*open == '$') {
            text_add(out, "__ptxrun_");
            text = open + 1;
            continue;
        }
        char name[32] = {0};
        size_t length = strcspn(open + 1, ">");
        memcpy(name, open + 1, MIN_OF(length, sizeof name - 1));
        add_placeholder(needs, name, out);
        text = open + length + 2;
    }
    text_add(out, text);
}

static void add_functions(const RuntimeNeeds *needs, bool with_bodies, Text *out)
{
    const struct {
        bool is_needed;
        const char *head;
        const char *body;
    } functions[] = {
        {true, RECORD_HEAD, RECORD},
        {true, FATAL_HEAD, FATAL},
        {true, CHECK_HEAD, CHECK},
        {needs->wraps_malloc, MALLOC_HEAD, MALLOC},
        {needs->wraps_free, FREE_HEAD, FREE},
        {needs->wraps_assert, ASSERT_HEAD, ASSERT},
    };
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (!functions[i].is_needed)
            continue;
        text_add(out, with_bodies ? "\n.func " : " .func ");
        expand(needs, functions[i].head, out);
        if (!with_bodies) {
            text_add_char(out, ';');
            continue;
        }
        text_add(out, "\n{\n");
        expand(needs, functions[i].body, out);
        text_add(out, "ret;\n}\n");
    }
}

void runtime_declare(const RuntimeNeeds *needs, uint32_t slot_count, Text *out)
{
    text_printf(out, " %s .global .align 16 .b8 " CHECK_STATE_NAME "[%zu];",
                needs->file == 0 ? ".visible" : ".extern",
                sizeof(CheckState) + slot_count * sizeof(CheckSlot));
    add_functions(needs, false, out);
}

void runtime_define(const RuntimeNeeds *needs, Text *out)
{
    add_functions(needs, true, out);
}
