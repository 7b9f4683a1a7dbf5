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
    {"heap_start", offsetof(CheckState, heap_blocks.start)},
    {"heap_size", offsetof(CheckState, heap_blocks.size)},
    {"heap_quota", offsetof(CheckState, heap_quota)},
    {"printf_calls", offsetof(CheckState, printf_calls)},
    {"printf_quota", offsetof(CheckState, printf_quota)},
    {"region_count", offsetof(CheckState, region_count)},
    {"slot_count", offsetof(CheckState, slot_count)},
    {"is_lenient", offsetof(CheckState, is_lenient)},
    {"slots", offsetof(CheckState, slots)},
    {"slot_size", sizeof(CheckSlot)},
    {"region_size", sizeof(CheckRegion)},
    {"extent", offsetof(CheckRegion, extent)},
    {"used", offsetof(CheckHeap, used)},
    {"in_use", offsetof(CheckHeap, in_use)},
    {"has_given_null", offsetof(CheckHeap, has_given_null)},
    {"free_lists", offsetof(CheckHeap, free_lists)},
    {"shards", CHECK_HEAP_SHARDS},
    {"shard_mask", CHECK_HEAP_SHARDS - 1},
    {"fresh_bytes", CHECK_HEAP_FRESH_BYTES},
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

_Static_assert(offsetof(CheckState, windows) % 16 == 0, "windows are read as vectors");
_Static_assert(CHECK_HEAP_GRANULE == 16, "the texts reach a block's header at -16 and -8");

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
    "ld.global.u64 %start, [<state>+<heap_start>]; ld.global.u64 %length, [<state>+<heap_size>];\n"
    "sub.u64 %u, %at, %start; setp.ge.u64 %p, %u, %length; @%p bra $windows;\n"
    "ld.global.u64 %table, [<state>+<heap>];\n"
    "shr.u64 %t, %u, <granule_bits>; add.u64 %t, %t, %table;\n"
    "ld.volatile.global.u8 %i, [%t+<live_bytes>]; setp.eq.u32 %p, %i, 0; @%p bra $fail;\n"
    "add.u64 %key, %u, %n; sub.u64 %key, %key, 1; setp.ge.u64 %p, %key, %length; @%p bra $fail;\n"
    "shr.u64 %t, %key, <granule_bits>; add.u64 %t, %t, %table;\n"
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
    "ld.global.u32 %i, [<state>+<is_lenient>]; setp.ne.u32 %p, %i, 0; @%p ret;\n"
    "$fail:\n"
    "mov.u64 %t, 0;\n"
    "call $record_<N>, (%site, %at, %t, %size, %space);\n"
    "mov.u32 %$bad, 1;\n";

// Takes a fresh block or a free one, and marks its granules as live. Every header stays dead, so no
// block starts where another ends.
static const char MALLOC_HEAD[] = "(.param .b64 $block) $malloc_<N>(.param .b64 $wanted)";
static const char MALLOC[] =
    ".reg .pred %p; .reg .b32 %class, %shard, %tries, %first, %changes, %i;\n"
    ".reg .b64 %size, %at, %heap, %start, %list, %head, %t, %u;\n"
    "ld.param.u64 %size, [$wanted]; max.u64 %size, %size, 1;\n"
    "ld.global.u64 %heap, [<state>+<heap>]; ld.global.u64 %start, [<state>+<heap_start>];\n"
    "ld.global.u64 %u, [<state>+<heap_quota>]; setp.gt.u64 %p, %size, %u; @%p bra $null;\n"
    "atom.global.add.u64 %t, [%heap+<in_use>], %size;\n"
    "add.u64 %t, %t, %size; setp.gt.u64 %p, %t, %u; @%p bra $full;\n"
    "add.u64 %t, %size, <granule_mask>; clz.b64 %class, %t; sub.u32 %class, 64, %class;\n"
    "ld.volatile.global.u64 %t, [%heap+<used>]; setp.lt.u64 %p, %t, <fresh_bytes>; @%p bra $fresh;\n"

    "mov.u32 %shard, %tid.x; mov.u32 %i, %ctaid.x; add.u32 %shard, %shard, %i; mov.u32 %tries, 0;\n"
    "$pop:\n"
    "add.u32 %i, %shard, %tries; and.b32 %i, %i, <shard_mask>; mad.lo.u32 %i, %class, <shards>, %i;\n"
    "mad.wide.u32 %list, %i, 8, %heap;\n"
    "ld.volatile.global.u64 %head, [%list+<free_lists>]; mov.b64 {%first, %changes}, %head;\n"
    "setp.eq.u32 %p, %first, 0; @%p bra $empty;\n"
    "mad.wide.u32 %at, %first, <granule>, %start;\n"
    "membar.gl; ld.volatile.global.u32 %i, [%at+-16];\n"
    "add.u32 %changes, %changes, 1; mov.b64 %t, {%i, %changes};\n"
    "atom.global.cas.b64 %t, [%list+<free_lists>], %head, %t;\n"
    "setp.eq.u64 %p, %t, %head; @%p bra $taken;\n"
    "bra $pop;\n"
    "$empty:\n"
    "add.u32 %tries, %tries, 1; setp.lt.u32 %p, %tries, <shards>; @%p bra $pop;\n"

    "$fresh:\n"
    "mov.u64 %u, 1; shl.b64 %u, %u, %class; atom.global.add.u64 %t, [%heap+<used>], %u;\n"
    "add.u64 %at, %start, %t; add.u64 %at, %at, <granule>; add.u64 %t, %t, %u;\n"
    "ld.global.u64 %u, [<state>+<heap_size>]; setp.gt.u64 %p, %t, %u; @%p bra $full;\n"

    "$taken:\n"
    "st.volatile.global.u64 [%at+-8], %size;\n"
    "sub.u64 %u, %at, %start; shr.u64 %u, %u, <granule_bits>; add.u64 %u, %u, %heap;\n"
    "$mark:\n"
    "min.u64 %t, %size, <granule>; cvt.u32.u64 %i, %t; sub.u64 %size, %size, %t;\n"
    "st.volatile.global.u8 [%u+<live_bytes>], %i; add.u64 %u, %u, 1;\n"
    "setp.ne.u64 %p, %size, 0; @%p bra $mark;\n"
    "membar.gl;\n"
    "bra $done;\n"

    "$full:\n"
    "sub.u64 %t, 0, %size; red.global.add.u64 [%heap+<in_use>], %t;\n"
    "$null:\n"
    "mov.u64 %t, 1; st.volatile.global.u64 [%heap+<has_given_null>], %t; mov.u64 %at, 0;\n"
    "$done:\n"
    "st.param.b64 [$block], %at;\n";

// A block starts at a live granule that follows a dead one. Of several threads that free it at once,
// one takes the size out of its header. Any other address is recorded, not freed.
static const char FREE_HEAD[] = "$free_<N>(.param .b64 $block, .param .b32 $place)";
static const char FREE[] =
    ".reg .pred %p; .reg .b32 %class, %shard, %first, %changes, %own, %i;\n"
    ".reg .b64 %at, %size, %heap, %list, %head, %t, %u;\n"
    "ld.param.u64 %at, [$block]; setp.eq.u64 %p, %at, 0; @%p ret;\n"
    "ld.global.u64 %heap, [<state>+<heap>];\n"
    "ld.global.u64 %t, [<state>+<heap_start>]; ld.global.u64 %u, [<state>+<heap_size>];\n"
    "sub.u64 %t, %at, %t; setp.ge.u64 %p, %t, %u; @%p bra $foreign;\n"
    "and.b64 %u, %t, <granule_mask>; setp.ne.u64 %p, %u, 0; @%p bra $invalid;\n"
    "shr.u64 %t, %t, <granule_bits>; cvt.u32.u64 %own, %t; add.u64 %u, %t, %heap;\n"
    "ld.volatile.global.u8 %i, [%u+<live_bytes>]; setp.eq.u32 %p, %i, 0; @%p bra $invalid;\n"
    "sub.u64 %t, %u, 1;\n"
    "ld.volatile.global.u8 %i, [%t+<live_bytes>]; setp.ne.u32 %p, %i, 0; @%p bra $invalid;\n"
    "atom.global.exch.b64 %size, [%at+-8], 0; setp.eq.u64 %p, %size, 0; @%p bra $invalid;\n"
    "sub.u64 %t, 0, %size; red.global.add.u64 [%heap+<in_use>], %t;\n"
    "add.u64 %t, %size, <granule_mask>; clz.b64 %class, %t; sub.u32 %class, 64, %class;\n"
    "shr.u64 %t, %t, <granule_bits>; mov.u32 %i, 0;\n"
    "$unmark:\n"
    "st.volatile.global.u8 [%u+<live_bytes>], %i; add.u64 %u, %u, 1;\n"
    "sub.u64 %t, %t, 1; setp.ne.u64 %p, %t, 0; @%p bra $unmark;\n"

    "mov.u32 %shard, %tid.x; mov.u32 %i, %ctaid.x; add.u32 %shard, %shard, %i;\n"
    "and.b32 %i, %shard, <shard_mask>; mad.lo.u32 %i, %class, <shards>, %i;\n"
    "mad.wide.u32 %list, %i, 8, %heap;\n"
    "$push:\n"
    "ld.volatile.global.u64 %head, [%list+<free_lists>]; mov.b64 {%first, %changes}, %head;\n"
    "st.volatile.global.u32 [%at+-16], %first; membar.gl;\n"
    "add.u32 %changes, %changes, 1; mov.b64 %t, {%own, %changes};\n"
    "atom.global.cas.b64 %t, [%list+<free_lists>], %head, %t;\n"
    "setp.ne.u64 %p, %t, %head; @%p bra $push;\n"
    "ret;\n"

    // Code without checks may have had the block from the driver's heap.
    "$foreign:\n"
    "ld.global.u32 %i, [<state>+<is_lenient>]; setp.eq.u32 %p, %i, 0; @%p bra $invalid;\n"
    "{ .param .b64 $freed; st.param.b64 [$freed], %at; call free, ($freed); }\n"
    "ret;\n"
    "$invalid:\n"
    "ld.param.u32 %i, [$place]; mov.u64 %t, 0;\n"
    "call $record_<N>, (%i, %at, %t, 0, <global>);\n";

// Counts every call, but makes only as many as the driver's buffer holds: a kernel that overflows it
// many times over slows to a crawl.
static const char PRINTF_HEAD[] =
    "(.param .b32 $result) $vprintf_<N>(.param .b64 $format, .param .b64 $values)";
static const char PRINTF[] =
    ".reg .pred %p; .reg .b32 %result; .reg .b64 %format, %values, %calls, %quota;\n"
    "ld.param.u64 %format, [$format]; ld.param.u64 %values, [$values]; mov.u32 %result, 0;\n"
    "atom.global.add.u64 %calls, [<state>+<printf_calls>], 1;\n"
    "ld.global.u64 %quota, [<state>+<printf_quota>]; setp.ge.u64 %p, %calls, %quota; @%p bra $done;\n"
    "{ .param .b64 $a; .param .b64 $b; .param .b32 $c;\n"
    "st.param.b64 [$a], %format; st.param.b64 [$b], %values;\n"
    "call ($c), vprintf, ($a, $b); ld.param.b32 %result, [$c]; }\n"
    "$done:\n"
    "st.param.b32 [$result], %result;\n";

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

typedef struct HelperFunction {
    const char *wrapped; // the driver's function that it stands for, or NULL
    const char *head;
    const char *body;
} HelperFunction;

// By Wrapped, and then those that every file gets.
static const HelperFunction FUNCTIONS[] = {
    [WRAPPED_MALLOC] = {"malloc", MALLOC_HEAD, MALLOC},
    [WRAPPED_FREE] = {"free", FREE_HEAD, FREE},
    [WRAPPED_ASSERT] = {"__assertfail", ASSERT_HEAD, ASSERT},
    [WRAPPED_PRINTF] = {"vprintf", PRINTF_HEAD, PRINTF},
    {NULL, RECORD_HEAD, RECORD},
    {NULL, FATAL_HEAD, FATAL},
    {NULL, CHECK_HEAD, CHECK},
};

Wrapped runtime_find_wrapped(const char *name)
{
    Wrapped wrapped = 0;
    while (wrapped < WRAPPED_COUNT && !string_equals(FUNCTIONS[wrapped].wrapped, name))
        wrapped++;
    return wrapped;
}

static void add_functions(const RuntimeNeeds *needs, bool with_bodies, Text *out)
{
    for (size_t i = 0; i < COUNT_OF(FUNCTIONS); i++) {
        if (i < WRAPPED_COUNT && !needs->wraps[i])
            continue;
        text_add(out, with_bodies ? "\n.func " : " .func ");
        expand(needs, FUNCTIONS[i].head, out);
        if (!with_bodies) {
            text_add_char(out, ';');
            continue;
        }
        text_add(out, "\n{\n");
        expand(needs, FUNCTIONS[i].body, out);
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
