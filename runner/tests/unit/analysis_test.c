// Where the graph says that addresses come from.
#include "ptx/analysis/graph.h"

#include "base/text.h"
#include "support.h"

static const char PROLOGUE[] = ".version 8.0\n.target sm_90\n.address_size 64\n"
                               ".global .align 16 .b8 a[256];\n.global .align 16 .b8 b[256];\n"
                               ".entry k(.param .u64 p, .param .u64 q, .param .b8 s[16]) {\n"
                               ".reg .b64 d<9>; .reg .b32 r<9>; .reg .pred t;\n"
                               "mov.u32 r0, %tid.x; setp.eq.u32 t, r0, 0;\n";

// The parameter that the pointer was loaded from, at `*offset`; else NULL.
static const PtxVariable *find_param(const PtxPointer *pointer, uint64_t *offset)
{
    const PtxValue *load = ptx_pointer_base(pointer);
    if (!load || load->kind != PTX_VALUE_LOAD)
        return NULL;
    PtxPointer address = ptx_access_address(load);
    const PtxVariable *param = ptx_pointer_variable(&address);
    *offset = (uint64_t)address.offset.constant;
    return param && param->owner == PTX_OF_PARAMS && !address.offset.stride ? param : NULL;
}

// The address of the last instruction, as "NAME+CONSTANT+STRIDEk", with "?" for no sure base.
static void expect_address(const char *code, const char *expected)
{
    Text text = {0};
    text_printf(&text, "%s%s\n}\n", PROLOGUE, code);
    PtxModule module = {0};
    PtxBody body = {0};
    PtxGraph graph = {0};
    Error error;
    assert_true(ptx_module_parse("k.ptx", text.bytes, text.length, &module, &error));
    assert_true(ptx_body_parse(&module, module.functions.items[0], &body, &error));
    assert_true(ptx_graph_of_body(&graph, &body));

    size_t last = body.instructions.count - 1;
    PtxPointer pointer = ptx_graph_address(&graph, last, body.instructions.items[last].operands);
    uint64_t field = 0;
    const PtxVariable *param = find_param(&pointer, &field);
    const PtxVariable *base = param ? param : ptx_pointer_variable(&pointer);
    char found[64] = "?";
    if (base)
        snprintf(found, sizeof found, "%s%s+%lld+%lluk", base->name, field ? ".field" : "",
                 (long long)(pointer.offset.stride == 1 ? 0 : pointer.offset.constant),
                 (unsigned long long)pointer.offset.stride);
    assert_string_equal(found, expected);
    ptx_graph_free(&graph);
    ptx_body_free(&body);
    ptx_module_free(&module);
    text_free(&text);
}

TEST(offsets_are_followed_from_variables_and_parameters)
{
    expect_address("mov.u64 d0, a; add.s64 d1, d0, 8; st.global.u32 [d1+4], 0;", "a+12+0k");
    expect_address("ld.param.u64 d0, [p]; cvta.to.global.u64 d1, d0; mul.wide.u32 d2, r0, 12;"
                   "add.s64 d3, d2, d1; st.global.u32 [d3+8], 0;",
                   "p+8+12k");
    expect_address("ld.param.u64 d0, [s+8]; shl.b32 r1, r0, 2; or.b32 r2, r1, 1;"
                   "mad.wide.s32 d1, r2, 4, d0; st.u32 [d1], 0;",
                   "s.field+4+16k");
    expect_address("mov.u64 d0, a; L: add.s64 d0, d0, 24; @t bra L; st.global.u32 [d0], 0;",
                   "a+24+24k");
}

TEST(a_reused_register_holds_its_latest_value)
{
    expect_address("mov.u64 d0, a; @t bra L; L: mov.u64 d0, b; @t bra M; M: st.global.u32 [d0], 0;",
                   "b+0+0k");
}

TEST(an_address_of_two_possible_origins_has_no_base)
{
    expect_address("mov.u64 d0, a; @t mov.u64 d0, b; st.global.u32 [d0], 0;", "?");
    expect_address("mov.u64 d0, a; @t bra L; mov.u64 d0, 0; L: st.global.u32 [d0], 0;", "?");
    expect_address("ld.param.u64 d0, [p]; ld.param.u64 d1, [q]; add.s64 d2, d0, d1; st.u8 [d2], 0;",
                   "?");
    // a + (b - a)
    expect_address("mov.u64 d0, a; mov.u64 d1, b; sub.s64 d2, d1, d0; add.s64 d3, d0, d2;"
                   "st.global.u32 [d3], 0;",
                   "?");
    expect_address("mov.u64 d0, a; frobnicate.u64 d0; st.global.u32 [d0], 0;", "?");
}

TEST(an_integer_parameter_does_not_hide_a_sure_pointer)
{
    expect_address("ld.param.u64 d0, [p]; cvta.to.global.u64 d0, d0; ld.param.u64 d1, [q];"
                   "add.s64 d2, d1, d0; st.global.u8 [d2], 0;",
                   "p+0+1k");
}

TEST(narrow_constants_wrap)
{
    expect_address(
        "mov.u32 r1, -4; mov.u64 d0, a; mad.wide.s32 d1, r1, 1, d0; st.global.u8 [d1], 0;",
        "a+-4+0k");
    expect_address(
        "mov.u32 r1, -4; mov.u64 d0, a; mad.wide.u32 d1, r1, 1, d0; st.global.u8 [d1], 0;",
        "a+4294967292+0k");
    expect_address("mov.u32 r1, 0x7FFFFFFF; add.s32 r2, r1, r1; cvt.s64.s32 d1, r2; mov.u64 d0, a;"
                   "add.s64 d2, d0, d1; st.global.u8 [d2], 0;",
                   "a+-2+0k");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(offsets_are_followed_from_variables_and_parameters),
        cmocka_unit_test(a_reused_register_holds_its_latest_value),
        cmocka_unit_test(an_address_of_two_possible_origins_has_no_base),
        cmocka_unit_test(an_integer_parameter_does_not_hide_a_sure_pointer),
        cmocka_unit_test(narrow_constants_wrap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
