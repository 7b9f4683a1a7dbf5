// The verifier, held to ptxas. With a file as its argument, this compares the verdicts that
// tests/ptxas/record.py printed there, lists those that differ, and fails below 99.9%.
#include "support.h"

#include "base/file.h"
#include "ptx/verify/grammar.h"
#include "ptx/verify/verify.h"

static Error error;

static bool is_valid(const char *text)
{
    PtxModule module = {0};
    error.status = STATUS_PASS;
    bool passes = ptx_module_parse("test.ptx", text, strlen(text), &module, &error) &&
                  ptx_verify(&module, &error);
    ptx_module_free(&module);
    return passes;
}

typedef struct Tally {
    size_t valid;
    size_t invalid;
    size_t wrongly_refused;
    size_t wrongly_taken;
} Tally;

// Each line is a verdict, a module and ptxas's reason, with tabs between them.
static Tally compare_record(char *record)
{
    Tally tally = {0};
    for (char *line; (line = strsep(&record, "\n"));) {
        bool wanted = string_equals(strsep(&line, "\t"), "valid");
        const char *text = strsep(&line, "\t");
        if (!text)
            continue;
        ++*(wanted ? &tally.valid : &tally.invalid);
        if (is_valid(text) == wanted)
            continue;
        ++*(wanted ? &tally.wrongly_refused : &tally.wrongly_taken);
        const char *reason = wanted ? error.message : line ? line : "";
        printf("%s\t%s\t%.*s\n", wanted ? "refused" : "taken", text, (int)strcspn(reason, "\n"),
               reason);
    }
    return tally;
}

static int compare_file(const char *path)
{
    Text record = {0};
    if (!file_read(path, "record", SIZE_MAX / 2, &record, &error)) {
        fprintf(stderr, "%s\n", error.message);
        text_free(&record);
        return EXIT_FAILURE;
    }
    Tally tally = compare_record(record.bytes);
    text_free(&record);
    size_t differences = tally.wrongly_refused + tally.wrongly_taken;
    size_t count = tally.valid + tally.invalid;
    printf("%.3f%% agree: refused %zu of %zu valid, took %zu of %zu invalid\n",
           100 - 100 * (double)differences / (double)count, tally.wrongly_refused, tally.valid,
           tally.wrongly_taken, tally.invalid);
    return count && differences * 1000 <= count ? EXIT_SUCCESS : EXIT_FAILURE;
}

// The body is on line 5.
static const char *module_with(const char *header, const char *outer, const char *body)
{
    static char text[1024];
    snprintf(text, sizeof text,
             "%s .address_size 64\n%s\n.entry k() {\n"
             ".reg .pred p; .reg .b32 r; .reg .f32 f; .reg .b64 d; .shared .b32 tile;\n%s\n}\n",
             header, outer, body);
    return text;
}

static const char SM_75[] = ".version 7.5 .target sm_75";
static const char NEWER[] = ".version 12.0 .target sm_200";

TEST(a_refusal_gives_the_line_the_cause_and_the_cure)
{
    static const struct {
        const char *faulty, *message, *sound;
    } CASES[] = {
        {"addd.u32 r, r, r;", "no instruction 'addd'; did you mean 'add'?", "add.u32 r, r, r;"},
        {"div.f32 f, f, f;", "needs .approx, .rn, .rz, .rm, .rp or .full", "div.rn.f32 f, f, f;"},
        {"mul.u32 r, r, r;", "needs .lo, .hi or .wide", "mul.lo.u32 r, r, r;"},
        {"ld.gobal.u32 r, [d];", "did you mean '.global'?", "ld.global.u32 r, [d];"},
        {"add.rn.rz.f32 f, f, f;", "cannot have both .rn and .rz", "add.rz.f32 f, f, f;"},
        {"add.u32 r, r;", "takes 3 operands, not 2", "add.u32 r, r, 1;"},
        {"add.u32 r, d, 1;", "operand 2 of 'add.u32' must be .u32, but 'd' is .b64",
         "add.u64 d, d, 1;"},
        {"add.f32 f, f, 1;", "must be a real", "add.f32 f, f, 1.0;"},
        {"mad.lo.u32 r, %tid.x, r, r;", "with an integer mov first", "mov.u32 r, %tid.x;"},
        {"mov.u32 r, %tdi.x;", "did you mean '%tid'?", "mov.u32 r, %ntid.x;"},
        {"ld.global.u32 r, [r];", "a global address has 64 bits, but 'r' has 32",
         "ld.shared.u32 r, [r];"},
        {"ld.global.u32 r, [tile];", "'tile' is in .shared", "ld.shared.u32 r, [tile];"},
        {"bar.sync 16;", "must be from 0 to 15", "bar.sync 15;"},
        {"bra done;", "'done' is not declared", "bra done; done:"},
        {"shfl.idx.b32 r, r, 0, 31;", "needs .sync", "shfl.sync.idx.b32 r, r, 0, 31, -1;"},
        {"cp.async.wait_all;", "needs .target sm_80 or later; the module has .target sm_75", ""},
        {"bmsk.wrap.b32 r, r, r;", "needs .version 7.6 or later; the module has .version 7.5", ""},
        {"call twice, (r, r);", "'twice' has 1 parameter, but the call has 2", "call twice, (r);"},
        {"call twice, (d);", "'d' has the wrong type or size", "call twice, (1);"},
        {".shared .b32 s = 1;", "cannot have an initial value", ".shared .b32 s;"},
    };
    static const char OUTER[] = ".func twice(.param .b32 x) { ret; }";
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_false(is_valid(module_with(SM_75, OUTER, CASES[i].faulty)));
        assert_int_equal(error.status, STATUS_INVALID);
        assert_int_equal(error.line, 5);
        assert_contains(error.message, CASES[i].message);
        assert_true(is_valid(module_with(SM_75, OUTER, CASES[i].sound)));
    }
}

TEST(shared_memory_counts_what_a_kernel_reaches)
{
    static const char OUTER[] = ".shared .b8 big[40000]; .func g() { .shared .b8 own[10000]; }";
    assert_true(is_valid(module_with(SM_75, OUTER, "st.shared.u8 [big], 0;")));
    assert_true(is_valid(module_with(SM_75, OUTER, "call g;")));
    assert_false(is_valid(module_with(SM_75, OUTER, "st.shared.u8 [big], 0; call g;")));
    assert_contains(error.message, "'k' has 50004 bytes");
}

// Whether the kernel of a module that ptx_verify has passed is fit to be decoded.
static bool is_known(const char *text)
{
    PtxModule module = {0};
    PtxBody body = {0};
    assert_true(ptx_module_parse("test.ptx", text, strlen(text), &module, &error));
    assert_true(ptx_verify(&module, &error));
    bool known = ptx_parse_known_body(&module, ptx_find_function(&module, "k"), &body, &error);
    ptx_body_free(&body);
    ptx_module_free(&module);
    return known;
}

TEST(a_newer_module_is_not_invalid_for_what_the_table_lacks)
{
    static const char *const NOVELTIES[] = {
        "frob.u32 r, r;",       "add.u4 r, r, r;", "add.u32 r, r, r, r;", "add.u32 r, d, r;",
        "mov.u32 r, %novelty;", ".reg .f8 novel;", "add.u32 r, <r>, r;"};
    for (size_t i = 0; i < COUNT_OF(NOVELTIES); i++) {
        assert_false(is_valid(module_with(SM_75, "", NOVELTIES[i])));
        assert_false(is_known(module_with(NEWER, "", NOVELTIES[i])));
        assert_int_equal(error.status, STATUS_UNAVAILABLE);
        assert_contains(error.message, "has .version 12.0");
    }
    assert_true(is_known(module_with(NEWER, ".func unused() { frob; }", "add.u32 r, r, r;")));
    assert_false(is_valid(module_with(NEWER, ".global .f8 novel;", "")));
    assert_int_equal(error.status, STATUS_UNAVAILABLE);

    assert_false(is_valid(module_with(NEWER, "", "add.u32 r, %r9, r;")));
    assert_int_equal(error.status, STATUS_INVALID);
}

TEST(a_quick_look_checks_what_the_kernel_reaches)
{
    static const char OUTER[] = ".func bad() { addd; } .func outer() { call bad; call outer; }";
    for (int calls = 0; calls <= 1; calls++) {
        PtxModule module = {0};
        const char *text = module_with(SM_75, OUTER, calls ? "call outer;" : "");
        assert_true(ptx_module_parse("test.ptx", text, strlen(text), &module, &error));
        PtxVerifier *verifier = ptx_verifier_create(&module);
        for (int again = 0; again <= 1; again++) {
            error = (Error){0};
            assert_int_equal(ptx_verify_kernel(verifier, ptx_find_function(&module, "k"), &error),
                             !calls);
            assert_int_equal(strstr(error.message, "addd") != NULL, calls);
        }
        ptx_verifier_free(verifier);
        ptx_module_free(&module);
    }
}

static size_t count_addresses(Arena *arena, const Form *form)
{
    size_t count = 0;
    Words words = grammar_split(arena, form->operands, ", ");
    for (size_t i = 0; i < words.count; i++)
        count += words.items[i][0] == '[';
    return count;
}

TEST(the_forms_spell_the_opcodes_of_the_table_and_no_others)
{
    Arena arena = {0};
    Words names = grammar_names();
    bool has_forms[PTX_OP_COUNT] = {0};
    assert_non_null(grammar_find("add"));
    for (size_t i = 0; i < names.count; i++) {
        const Syntax *syntax = grammar_find(names.items[i]);
        PtxOpcode opcode = ptx_opcode_find(syntax->name, strlen(syntax->name));
        const char *addresses = ptx_opcode_info(opcode)->addresses;
        has_forms[opcode] = true;
        for (size_t j = 0; j < syntax->forms.count; j++) {
            if (count_addresses(&arena, &syntax->forms.items[j]) >
                (addresses ? strlen(addresses) : 0))
                fail_msg("opcodes.def does not say what %s does with an address", syntax->name);
        }
    }
    for (PtxOpcode opcode = PTX_OP_UNKNOWN; opcode < PTX_OP_COUNT; opcode++) {
        if (has_forms[opcode] != (opcode != PTX_OP_UNKNOWN))
            fail_msg("the forms and the table differ on '%s'", ptx_opcode_info(opcode)->name);
    }
    arena_free(&arena);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return compare_file(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_refusal_gives_the_line_the_cause_and_the_cure),
        cmocka_unit_test(shared_memory_counts_what_a_kernel_reaches),
        cmocka_unit_test(a_newer_module_is_not_invalid_for_what_the_table_lacks),
        cmocka_unit_test(a_quick_look_checks_what_the_kernel_reaches),
        cmocka_unit_test(the_forms_spell_the_opcodes_of_the_table_and_no_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
