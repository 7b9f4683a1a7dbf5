// The PTX parser. The bytes of initialisers are those that ptxas puts into a cubin.
#include "support.h"

#include <glob.h>

#include "base/file.h"
#include "ptx/parse/body.h"

#define HEADER ".version 8.0\n.target sm_80\n.address_size 64\n"

static Error error;
static PtxModule module;
static PtxBody body;

static int forget(void **state)
{
    (void)state;
    ptx_body_free(&body);
    ptx_module_free(&module);
    module = (PtxModule){0};
    return 0;
}

// The module, and the body of its last function if that has one.
static bool try_parse(const char *text)
{
    forget(NULL);
    if (!ptx_module_parse("test.ptx", text, strlen(text), &module, &error))
        return false;
    size_t count = module.functions.count;
    const PtxFunction *last = count ? module.functions.items[count - 1] : NULL;
    return !last || !last->has_body || ptx_body_parse(&module, last, &body, &error);
}

static void parse(const char *text)
{
    if (!try_parse(text))
        fail_msg("%u:%u: %s", error.line, error.column, error.message);
}

static const PtxOperand *operand(size_t instruction, size_t index)
{
    assert_in_range(instruction, 0, body.instructions.count - 1);
    assert_in_range(index, 0, body.instructions.items[instruction].operand_count - 1);
    return &body.instructions.items[instruction].operands[index];
}

static void assert_text(PtxSpan span, const char *wanted)
{
    assert_string_equal(ptx_span_text(&module, span, &module.arena), wanted);
}

TEST(reads_the_header)
{
    parse("// a comment\r\n.version 9.0\r\n.target sm_90a, debug\r\n.address_size 64\r\n");
    assert_int_equal(module.version, 90);
    assert_int_equal(module.arch, 90);
    assert_string_equal(module.target, "sm_90a");
    assert_int_equal(module.target_line, 3);
    assert_true(module.is_debug);
    assert_text(module.version_span, "9.0");
}

TEST(takes_isa_1_4)
{
    parse(".version 1.4\n.target sm_10, map_f64_to_f32\n.reg .u32 %ra<17>;\n"
          ".file 1 \"<command-line>\"\n.tex .u32 picture;\n.const[0] .f32 c = 1.5;\n"
          ".entry k (.param .u32 __cudaparm_k_p) {\n.reg .u32 $r<3>;\n.loc 16 5 0\n$LBB1_k:\n"
          "ld.param.u32 $r1, [__cudaparm_k_p];\nexit;\n$LDWend_k:\n} // k\n");
    assert_false(module.has_address_size);
    assert_int_equal(module.address_size, 32);
    assert_int_equal(body.instructions.count, 2);
    assert_int_equal(body.labels.items[1]->instruction, 2);
}

TEST(lays_out_parameters)
{
    parse(HEADER ".visible .entry k(.param .u8 a, .param .f64 b, .param .align 16 .b8 c[20],\n"
                 ".param .u64 .ptr .global .align 128 d) .reqntid 4, 2 .maxnreg 32 { ret; }");
    const PtxFunction *kernel = ptx_find_function(&module, "k");
    const uint64_t offsets[] = {0, 8, 16, 40};
    for (size_t i = 0; i < COUNT_OF(offsets); i++)
        assert_int_equal(kernel->params.items[i].offset, offsets[i]);
    assert_int_equal(kernel->param_size, 48);
    assert_true(kernel->params.items[3].is_pointer);
    assert_int_equal(kernel->params.items[3].pointee_space, PTX_GLOBAL);
    assert_memory_equal(kernel->bounds.reqntid, ((uint32_t[]){4, 2, 1}), 12);
    assert_int_equal(kernel->bounds.maxnreg, 32);
}

TEST(folds_constants_as_ptxas_does)
{
    parse(HEADER ".global .u32 y[] = {-7 % 4, (-8 & -1) >> 60, 010, 0b101, 2 + 3 * 4, WARP_SZ,\n"
                 "1 < 2 ? 7 : 9, (.u64)-1 > 0, -7 / 2};\n"
                 ".global .f32 z[] = {1.0, .5, 0d3FF0000000000000, -0f3F800000, 1e-1};\n"
                 ".global .u32 rows[3][2] = {{1}, {3}};");
    const int32_t integers[] = {1, -1, 8, 5, 14, 32, 7, 1, -3};
    const float reals[] = {1, 0.5F, 1, -1, 0.1F};
    assert_int_equal(module.variables.items[0]->size, sizeof integers);
    assert_memory_equal(module.variables.items[0]->initializer->bytes, integers, sizeof integers);
    assert_memory_equal(module.variables.items[1]->initializer->bytes, reals, sizeof reals);
    assert_int_equal(module.variables.items[2]->size, 24);
    assert_memory_equal(module.variables.items[2]->initializer->bytes, ((uint32_t[]){1, 3}), 8);
}

TEST(keeps_addresses_in_initialisers)
{
    parse(HEADER ".func f();\n.const .u32 x[4];\n.global .u64 p[] = {generic(x) + 8, f, 5};\n"
                 ".global .u8 packed[] = {7, 0xFF00(generic(x)+4), 0xFF00(0x1234)};");
    const PtxInitializer *p = ptx_find_variable(&module, "p")->initializer;
    assert_int_equal(p->relocations.count, 2);
    assert_true(p->relocations.items[0].generic);
    assert_int_equal(p->relocations.items[0].addend, 8);
    assert_ptr_equal(p->relocations.items[1].function, ptx_find_function(&module, "f"));
    assert_int_equal(p->relocations.items[1].offset, 8);
    const PtxInitializer *packed = ptx_find_variable(&module, "packed")->initializer;
    const PtxRelocation *byte = &packed->relocations.items[0];
    assert_true(byte->offset == 1 && byte->size == 1 && byte->shift == 8 && byte->addend == 4);
    assert_memory_equal(packed->bytes, "\x07\x00\x12", 3);
}

TEST(lists_what_a_body_uses)
{
    parse(HEADER
          ".const .u32 read;\n.global .u32 written, taken, hidden;\n.weak .func f() { ret; }\n"
          ".entry k() { .reg .u64 r; .shared .u8 a[3]; .shared .f64 b;\n"
          ".loc 1 2 3 ld.const.u32 r, [read]; st.global.u32 [written+0], r; // hidden\n"
          "{ .reg .u32 hidden; mov.u32 hidden, 1; } mov.u64 r, taken; call.uni f, (); }");
    const PtxFunction *kernel = ptx_find_function(&module, "k");
    const unsigned hows[] = {PTX_USE_READ, PTX_USE_WRITE, PTX_USE_ADDRESS, PTX_USE_CALL};
    assert_int_equal(kernel->uses.count, COUNT_OF(hows));
    for (size_t i = 0; i < COUNT_OF(hows); i++)
        assert_int_equal(kernel->uses.items[i].how, hows[i]);
    assert_int_equal(kernel->shared_size, 16);
    assert_false(kernel->calls_indirectly);
}

TEST(passes_over_what_it_does_not_know)
{
    const char *text = ".version 12.3\n.target sm_150\n.novelty 3, x;\n.common .global .u32 c;\n"
                       ".entry k(.param .fancy .u32 n) .newbound 4 { warp.e9m9 %r1 => {a, b}; }\n"
                       ".section .debug_info { .b8 1, 2 $L1: .b32 .debug_abbrev+4 }\n";
    forget(NULL);
    assert_true(ptx_module_parse("test.ptx", text, strlen(text), &module, &error));
    assert_int_equal(ptx_find_function(&module, "k")->param_size, 4);
    assert_string_equal(module.unknown_directive, ".novelty");
}

TEST(parses_every_form_of_operand)
{
    parse(HEADER
          ".global .u32 x[8];\n.entry k() { .reg .pred p, q; .reg .b64 %r<4>; .reg .v2 .f32 v;\n"
          "@!p ld.global.L2::128B.v2.u32 {%r0, _}, [%r1+-4];\n"
          "setp.lt.and.u32 p|q, %tid.y, (1 << 4) - 1, !q;\n"
          "tex.2d.v4.f32.f32 {%r0}, [%r1, {v.x, v.y}];\n"
          "ld.global.u32 %r0, x[3]; mov.u64 %r0, x+8; st.shared::cta.f32 [16], -0f3F800000; }");
    const PtxInstruction *load = &body.instructions.items[0];
    assert_true(load->guard_negated);
    assert_string_equal(load->modifiers[1], "L2::128B");
    assert_int_equal(ptx_instruction_lanes(load), 2);
    assert_int_equal(ptx_instruction_type(load, 0), PTX_U32);
    assert_text(load->span, "@!p ld.global.L2::128B.v2.u32 {%r0, _}, [%r1+-4];");
    assert_int_equal(operand(0, 0)->items[1].kind, PTX_OPERAND_SINK);
    assert_int_equal(operand(0, 1)->offset, -4);
    assert_int_equal(operand(1, 0)->kind, PTX_OPERAND_PAIR);
    assert_string_equal(operand(1, 1)->name, "%tid");
    assert_int_equal(operand(1, 2)->constant.bits, 15);
    assert_true(operand(1, 3)->negated);
    assert_int_equal(ptx_selector_lane(operand(2, 1)->items[1].items[1].selector), 1);
    assert_true(operand(3, 1)->kind == PTX_OPERAND_ADDRESS && operand(3, 1)->offset == 12);
    assert_true(operand(4, 1)->kind == PTX_OPERAND_VARIABLE && operand(4, 1)->offset == 8);
    assert_int_equal(ptx_instruction_space(&body.instructions.items[5], 0), PTX_SHARED);
    assert_true(operand(5, 0)->count == 0 && operand(5, 0)->offset == 16);
    assert_int_equal(operand(5, 1)->constant.bits, 0xBF800000);
}

TEST(resolves_names_by_scope)
{
    parse(HEADER ".func (.reg .u32 out) f() { .reg .u32 %r<4000000000>;\n"
                 "again: mov.u32 %r1, %r12;\n"
                 "{ .reg .f32 %r<2>; mov.b32 %r1, %r12; bra again; again: bra done; }\n"
                 "mov.u32 out, %r1; bra again; done: }");
    assert_int_equal(body.registers.count, 4);
    assert_int_equal(operand(1, 0)->reg->type, PTX_F32);
    assert_ptr_equal(operand(1, 1)->reg, operand(0, 1)->reg);
    assert_ptr_equal(operand(4, 1)->reg, operand(0, 0)->reg);
    assert_non_null(operand(4, 0)->reg->param);
    assert_int_equal(operand(2, 0)->label->instruction, 3);
    assert_int_equal(operand(3, 0)->label->instruction, 6);
    assert_int_equal(operand(5, 0)->label->instruction, 0);
}

TEST(parses_indirect_calls_and_branches)
{
    parse(HEADER ".func g();\n.entry k() { .reg .u64 r; .param .b32 a, b; .pragma \"nounroll\";\n"
                 "shape: .callprototype (.param .b32 _) _ (.param .b32 _, .param .b64 _);\n"
                 "list: .calltargets g;\ntable: .branchtargets one, two;\n"
                 "one: call (a), r, (b), shape;\ntwo: brx.idx r, table; }");
    assert_true(ptx_find_function(&module, "k")->calls_indirectly);
    assert_int_equal(operand(0, 2)->kind, PTX_OPERAND_LIST);
    assert_int_equal(operand(0, 3)->label->prototype->param_size, 16);
    assert_int_equal(body.labels.items[1]->targets[0].kind, PTX_OPERAND_FUNCTION);
    assert_int_equal(operand(1, 1)->label->targets[1].label->instruction, 1);
}

TEST(places_inlined_toolkit_code_at_its_caller)
{
    parse(HEADER ".entry k() {\n.loc 1 14 5\n"
                 ".loc 2 100 3, function_name $s+4, inlined_at 1 14 5\n"
                 ".loc 2 7 1, function_name $s, inlined_at 2 100 3\nret; }\n"
                 ".file 2 \"/opt/cuda/include/x.hpp\"\n.file 1 \"k.cu\", 1700000000, 512\n");
    Location place = ptx_source_location(&module, body.instructions.items[0].loc);
    assert_string_equal(place.file, "k.cu");
    assert_int_equal(place.line, 14);
}

TEST(names_the_place_and_cause_of_a_mistake)
{
    static const struct {
        const char *text;
        unsigned line;
        const char *message;
    } CASES[] = {
        {"", 1, "expected .version"},
        {".version 8.0\n.entry k() {}", 2, "expected .target"},
        {HEADER HEADER, 4, "a second .version"},
        {HEADER ".entry k() {\nret;", 4, "the body of 'k' never ends"},
        {HEADER ".entry k(.param .u31 a) {}", 4, "expected a type such as .u32, found '.u31'"},
        {HEADER ".entry k() {}\n.entry k() {}", 5, "'k' is defined twice; the first is at line 4"},
        {HEADER ".global .u8 x[2] = {1, 2, 3};", 4, "more initial values than 'x' has"},
        {HEADER ".global .u64 x = y;", 4, "'y' is not declared"},
        {HEADER ".global .u8 x[1 << 62][4];", 4, "larger than any device's memory"},
        {HEADER ".global .u32 x = 1 / 0;", 4, "division by zero"},
        {HEADER ".global .u64 x = 99999999999999999999;", 4, "at most 64 bits"},
        {HEADER ".global .align 3 .u8 x;", 4, "not a power of two"},
        {HEADER ".global .u8 x<100000>;", 4, "ranges outside functions are limited"},
        {HEADER "/* open", 4, "a comment that never ends"},
        {HEADER ".entry k() {\n@p ret; }", 5, "a declared .pred register, found 'p'"},
        {HEADER ".entry k() { .reg .u32 a;\nmov.u32 a, 1\nret; }", 6, "expected ',' or ';'"},
        {HEADER ".entry k() {\nt: .branchtargets L<4000000000>; }", 5, "more labels than"},
        {HEADER ".global .u8 x[2];\n.entry k() { ld.u8 _, x[r]; }", 5, "a declared register"},
        {HEADER ".entry k() {\nx:\nx: ret; }", 6, "'x' is declared twice"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_false(try_parse(CASES[i].text));
        assert_contains(error.message, CASES[i].message);
        assert_int_equal(error.line, CASES[i].line);
    }
}

TEST(limits_nesting)
{
    static const char *const SHAPES[][3] = {
        {"", "{", "}"}, {"mov.u32 a, ", "(", ")"}, {"x ", "[", "]"}};
    for (size_t i = 0; i < COUNT_OF(SHAPES); i++) {
        Text text = {0};
        text_printf(&text, HEADER ".entry k() { %s", SHAPES[i][0]);
        for (int depth = 0; depth < 200000; depth++)
            text_add(&text, SHAPES[i][1 + depth / 100000]);
        text_add(&text, "; }");
        assert_false(try_parse(text.bytes));
        assert_contains(error.message, "nested more than 200 deep");
        text_free(&text);
    }
}

static void check_all_bodies(const char *path)
{
    Text text = {0};
    forget(NULL);
    if (!file_read(path, "module", PTX_MAX_SIZE, &text, &error) ||
        !ptx_module_parse(path, text.bytes, text.length, &module, &error))
        fail_msg("%s:%u: %s", path, error.line, error.message);
    assert_null(module.unknown_directive);
    for (size_t i = 0; i < module.functions.count; i++) {
        const PtxFunction *function = module.functions.items[i];
        if (function->has_body && !ptx_body_parse(&module, function, &body, &error))
            fail_msg("%s:%u: %s", path, error.line, error.message);
        ptx_body_free(&body);
    }
    text_free(&text);
}

TEST(parses_all_that_the_compilers_made)
{
    glob_t found;
    assert_int_equal(glob("ptx/{.,*,*/*}/*.ptx", GLOB_BRACE, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        check_all_bodies(found.gl_pathv[i]);
    globfree(&found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_the_header),
        cmocka_unit_test(takes_isa_1_4),
        cmocka_unit_test(lays_out_parameters),
        cmocka_unit_test(folds_constants_as_ptxas_does),
        cmocka_unit_test(keeps_addresses_in_initialisers),
        cmocka_unit_test(lists_what_a_body_uses),
        cmocka_unit_test(passes_over_what_it_does_not_know),
        cmocka_unit_test(parses_every_form_of_operand),
        cmocka_unit_test(resolves_names_by_scope),
        cmocka_unit_test(parses_indirect_calls_and_branches),
        cmocka_unit_test(places_inlined_toolkit_code_at_its_caller),
        cmocka_unit_test(names_the_place_and_cause_of_a_mistake),
        cmocka_unit_test(limits_nesting),
        cmocka_unit_test(parses_all_that_the_compilers_made),
    };
    return cmocka_run_group_tests(tests, NULL, forget);
}
