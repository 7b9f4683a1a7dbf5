#include "tests/unit/support.h"

#include "base/text.h"
#include "spec/schema.h"

#define NBSP "\xC2\xA0"
#define LAUNCH "[launch]\ngrid = 1\n"

// The spec as "[section name]key=value|key=value|".
static void dump(const Spec *spec, Text *out)
{
    for (size_t i = 0; i < spec->sections.count; i++) {
        const Section *section = &spec->sections.items[i];
        text_printf(out, "[%s%s%s]", section_kind_name(section->kind), section->name ? " " : "",
                    section->name ? section->name : "");
        for (size_t e = 0; e < section->entries.count; e++)
            text_printf(out, "%s=%s|", section->entries.items[e].key,
                        section->entries.items[e].value);
    }
}

static void check_bytes(const char *bytes, size_t size, const char *expected)
{
    Spec spec = {0};
    Error error;
    Text dumped = {0};
    if (spec_parse("a.ini", bytes, size, &spec, &error))
        dump(&spec, &dumped);
    else
        text_add(&dumped, error.message);
    assert_string_equal(text_string(&dumped), expected);
    text_free(&dumped);
    spec_free(&spec);
}

static void check(const char *text, const char *expected)
{
    check_bytes(text, strlen(text), expected);
}

static void check_refused(const char *text, unsigned line, unsigned column, const char *part)
{
    Spec spec = {0};
    Error error;
    assert_false(spec_parse("a.ini", text, strlen(text), &spec, &error));
    spec_free(&spec);
    if (!strstr(error.message, part) || error.line != line || error.column != column)
        fail_msg("wanted %u:%u '%s', got %u:%u '%s'", line, column, part, error.line, error.column,
                 error.message);
    assert_int_equal(error.status, STATUS_INVALID);
    assert_string_equal(error.file, "a.ini");
}

TEST(ignores_case_of_fixed_words_only)
{
    check("[LAUNCH Big]\nGrid = N\n[Vars]\nN = 1\nn = 2\n[Sweep]\nWHERE = N\nN = 1",
          "[launch Big]grid=N|[vars]N=1|n=2|[sweep]where=N|N=1|");
}

TEST(cures_what_stock_inih_gets_wrong)
{
    check("[constants]\nns::scale = 1\n    indented = 2\n", "[constants]ns::scale=1|indented=2|");
    check("[vars]\n[vars]\n[set]\n[set]\n", "[vars][vars][set][set]");
    check("[vars]\na = \"x ; y # z\" ; gone\nb = 1 # gone\nc = 'q ; r'\nd = x#y;z\n",
          "[vars]a=\"x ; y # z\"|b=1|c='q ; r'|d=x#y;z|");
    check("[vars]\na = i < 3 ? 1 : 2\nb = x == 1", "[vars]a=i < 3 ? 1 : 2|b=x == 1|");
    check("[launch a[0] = b]\ngrid = x[1]:y[2]", "[launch a[0] = b]grid=x[1]:y[2]|");
    check("[vars]\n\x01 = \x01", "[vars]\x01=\x01|");
}

TEST(keeps_names_and_values_of_any_length)
{
    Text word = {0};
    for (int length = 1; length < 450; length++) {
        text_add_char(&word, (char)('a' + length % 26));
        Text text = {0};
        Text expected = {0};
        text_printf(&text, "[constants %s]\n%s = %s=1\n", word.bytes, word.bytes, word.bytes);
        text_printf(&expected, "[constants %s]%s=%s=1|", word.bytes, word.bytes, word.bytes);
        check(text.bytes, expected.bytes);
        text_free(&text);
        text_free(&expected);
    }
    text_free(&word);
}

TEST(joins_continued_lines)
{
    check("[vars]\na = [1, ; one\n  ; none\n\n  2\n]\nb = 3", "[vars]a=[1,\n\n\n  2\n]|b=3|");
    check("[vars]\na = 1, # one\n\t2,\n[3]\nb = 4", "[vars]a=1,\n\t2,\n[3]|b=4|");
    check("[vars]\na = \"(\"\nb = ',' \nc = \"\\\"(\"\n", "[vars]a=\"(\"|b=','|c=\"\\\"(\"|");
    check("[vars]\na = 'C:\\'\nb = bob's ; gone\nc = 1,\n", "[vars]a='C:\\'|b=bob's|c=1,|");
    check("[vars]\na = 1,\nb == 2", "[vars]a=1,\nb == 2|");
}

TEST(reads_text_however_it_was_saved)
{
    static const char EXPECTED[] = "[vars]a=[1,\n2]|b=\xC3\xA9|";
    check("\xEF\xBB\xBF[vars]\r\na\t=\t[1,\r\n2]\r\nb = \xC3\xA9", EXPECTED);
    check("  [ vars ]  ; Latin-1: gr\xF6\xDF\ra=[1,\r2]\rb=\xC3\xA9\r", EXPECTED);
    check("[vars]\na\xA0= \x93x\x94", "[vars]a=\"x\"|");
    static const char PLAIN[] = "[vars]\r\na=[1,\r\n2]\r\nb=\xE9";
    char little[2 * sizeof PLAIN] = "\xFF\xFE";
    char big[2 * sizeof PLAIN] = "\xFE\xFF";
    for (size_t i = 0; PLAIN[i]; i++)
        little[2 * i + 2] = big[2 * i + 3] = PLAIN[i];
    check_bytes(little, sizeof little, EXPECTED);
    check_bytes(big, sizeof big, EXPECTED);
}

TEST(undoes_the_typography_of_web_pages)
{
    check(NBSP "[vars]" NBSP "\na" NBSP "=" NBSP "1" NBSP "; gone\n", "[vars]a=1|");
    check("[vars]\na = “x ; y”\nb = ‘z’\nc = „w“\nd = −1\xE2\x80\x8B",
          "[vars]a=\"x ; y\"|b='z'|c=\"w\"|d=-1|");
    check("[vars]\na" NBSP "= \"x" NBSP "y\"\nb = “x" NBSP "y”", "[vars]a=\"x y\"|b=\"x y\"|");
    // On an otherwise plain line, what stands in straight quotes was meant.
    check("[vars]\na = \"“x" NBSP "y”\"\nb = bob’s", "[vars]a=\"“x" NBSP "y”\"|b=bob’s|");
}

TEST(places_keys_and_values)
{
    static const char TEXT[] = "; é\n\n [vars]\n  é  =   (1 +\n 2)\nb=3\n";
    Spec spec = {0};
    Error error;
    assert_true(spec_parse("dir/a.ini", TEXT, strlen(TEXT), &spec, &error));
    const Section *vars = &spec.sections.items[0];
    assert_int_equal(vars->where.line, 3);
    const Entry *first = &vars->entries.items[0];
    assert_int_equal(first->where.line, 4);
    assert_int_equal(first->where.column, 3);
    assert_int_equal(first->value_where.column, 10);
    assert_int_equal(section_find(vars, "b")->value_where.line, 6);
    assert_null(section_find(vars, "B"));
    assert_string_equal(spec.folder, "dir");
    spec_free(&spec);
}

TEST(refuses_broken_lines)
{
    check_refused("[vars]\na = f(1\nb = (2)\n", 2, 6, "'(' is never closed");
    check_refused("[vars]\na = \"x\nb = \"y\"", 2, 5, "quote is not closed");
    check_refused("[vars]\na = 1,\n\nb = 2", 2, 0, "remove the comma");
    check_refused(LAUNCH "params = a,\n[expect y]\n", 3, 0, "remove the comma");
    check_refused("[vars]\na: 1", 2, 1, "not ':'");
    check_refused("[vars]\n// a = 1", 2, 1, "a comment starts with");
    check_refused("[vars]\na = 1\n  + 2", 3, 3, "goes on to the next line only");
    check_refused(LAUNCH "cooperative", 3, 1, "put '=' and a value");
    check_refused("[vars]\n= 1", 2, 1, "key before '=' is missing");
    check_refused("[vars]\na = ; nothing", 2, 1, "has no value");
    check_refused("[vars\n", 1, 1, "closing ']'");
    check_refused("[vars] a = 1\n", 1, 1, "unexpected ' a = 1'");
    check_refused("a = 1\n", 1, 1, "above the first section");
    check(LAUNCH "params =", "[launch]grid=1|params=|");
}

TEST(suggests_sections_and_keys)
{
    check_refused("[lanch]", 1, 1, "did you mean 'launch'?");
    check_refused("[kernel]", 1, 1, "did you mean 'launch'?");
    check_refused("[expect_stdout]", 1, 1, "did you mean 'expect-stdout'?");
    check_refused("[zzzzzz]", 1, 1, "\nbuffers ");
    check_refused("[]", 1, 1, "unknown section []");
    check_refused(LAUNCH "blok = 1", 3, 1, "did you mean 'block'?");
    check_refused(LAUNCH "blocks = 1", 3, 1, "did you mean 'grid'?");
    check_refused(LAUNCH "ARGS = 1", 3, 1, "did you mean 'params'?");
    check_refused(LAUNCH "equals = 1", 3, 1, "belongs in [expect] or [expect-stdout]");
    check_refused(LAUNCH "zzzzzz = 1", 3, 1, "\ncooperative ");
}

TEST(refuses_repeats)
{
    check_refused(LAUNCH "GRID = 2", 3, 1, "given twice in this [launch], first on line 2");
    check_refused("[vars]\na = 1\na = 1", 3, 1, "given twice");
    check_refused("[module]\nfile = a\n[module]\nfile = b", 3, 1, "[module NAME]");
    check_refused("[constants m]\n[constants m]", 2, 1, "[constants m] is given twice");
    check_refused("[test]\n[TEST]", 2, 1, "merge the two");
    check("[module a]\nfile=a\n[module A]\nfile=b", "[module a]file=a|[module A]file=b|");
    check("[buffers]\nx=1\n[buffers]\ny=2", "[buffers]x=1|[buffers]y=2|");
}

TEST(refuses_incomplete_and_misplaced_sections)
{
    check_refused("[module]\n", 1, 1, "needs 'file'");
    check_refused("[launch]\nblock = 1", 1, 1, "needs 'grid'");
    check_refused(LAUNCH "threads = 1", 3, 1, "not both");
    check_refused(LAUNCH "[expect y]\natol = 1", 3, 1, "needs 'equals'");
    check_refused(LAUNCH "[expect]\nequals = 1", 3, 1, "needs a name");
    check_refused("[vars x]", 1, 7, "takes no name");
    check_refused("[expect y]\nequals = 1\n" LAUNCH, 1, 1, "above the first [launch]");
    check_refused("[output]\nvalues = y\n" LAUNCH, 1, 1, "above the first [launch]");
    check_refused("[repeat a]\ncount = 1\n[repeat b]\ncount = 1\n[end]", 1, 1, "never closed");
    check_refused("[end]", 1, 1, "no [repeat]");
}

TEST(holds_to_its_limits)
{
    Text text = {0};
    for (int depth = 0; depth <= 200; depth++)
        text_add(&text, "[repeat]\ncount = 1\n");
    check_refused(text.bytes, 401, 1, "limit of 200");

    text_truncate(&text, 0);
    text_add(&text, "[vars]\n");
    while (text.length < LARGEST_SPEC)
        text_add_char(&text, text.length % 64 ? ';' : '\n');
    check(text.bytes, "[vars]");
    text_add_char(&text, ';');
    check(text.bytes, "the spec 'a.ini' is larger than the limit of 16 MiB");
    text_free(&text);
}

TEST(every_section_kind_has_a_row)
{
    for (int kind = 0; kind < SECTION_KIND_COUNT; kind++) {
        const char *word = section_kind_name((SectionKind)kind);
        assert_non_null(word);
        assert_int_equal(schema_find_section(word, strlen(word))->kind, kind);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ignores_case_of_fixed_words_only),
        cmocka_unit_test(cures_what_stock_inih_gets_wrong),
        cmocka_unit_test(keeps_names_and_values_of_any_length),
        cmocka_unit_test(joins_continued_lines),
        cmocka_unit_test(reads_text_however_it_was_saved),
        cmocka_unit_test(undoes_the_typography_of_web_pages),
        cmocka_unit_test(places_keys_and_values),
        cmocka_unit_test(refuses_broken_lines),
        cmocka_unit_test(suggests_sections_and_keys),
        cmocka_unit_test(refuses_repeats),
        cmocka_unit_test(refuses_incomplete_and_misplaced_sections),
        cmocka_unit_test(holds_to_its_limits),
        cmocka_unit_test(every_section_kind_has_a_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
