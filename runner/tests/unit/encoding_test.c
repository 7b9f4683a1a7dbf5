#include "tests/unit/support.h"

#include "base/encoding.h"

#define BYTES(literal) literal, sizeof(literal) - 1

static void decodes_to(const char *bytes, size_t size, const char *expected)
{
    Text text = {0};
    Error error;
    assert_true(encoding_decode("f", bytes, size, &text, &error));
    assert_string_equal(text_string(&text), expected);
    text_free(&text);
}

static void is_refused(const char *bytes, size_t size, unsigned line, const char *cause)
{
    Text text = {0};
    Error error;
    assert_false(encoding_decode("f", bytes, size, &text, &error));
    assert_int_equal(error.line, line);
    assert_contains(error.message, cause);
    text_free(&text);
}

TEST(every_encoding_gives_the_same_text)
{
    decodes_to(NULL, 0, "");
    decodes_to(BYTES("\xEF\xBB\xBFx\r\n\xE2\x82\xAC\r"), "x\n€\n");
    decodes_to(BYTES("x\n\xEF\xBB\xBF\xEF\xBC\x91\n\x1A"), "x\n\uFF11\n");
    decodes_to(BYTES("\xFF\xFEx\0\r\0\n\0\xAC\x20"), "x\n€");
    decodes_to(BYTES("\xFE\xFF\0x\xD8\x3D\xDE\x00"), "x\U0001F600");
    decodes_to(BYTES("\xFF\xFE\0\0x\0\0\0"), "x");
    decodes_to(BYTES("gr\xF6\xDF"), "gr\xF6\xDF");
}

TEST(binary_and_broken_files_are_refused)
{
    is_refused(BYTES("abc\nd\0"), 2, "NUL");
    is_refused(BYTES("x\0y\0"), 1, "UTF-16 without a byte order mark");
    is_refused(BYTES("\xFF\xFEx\0y"), 1, "broken UTF-16");
    is_refused(BYTES("\xFF\xFE\x3D\xD8x\0"), 1, "broken UTF-16");
}

TEST(only_shortest_forms_of_characters_are_valid)
{
    assert_true(utf8_is_valid(BYTES("aé€\U0010FFFF")));
    assert_false(utf8_is_valid(BYTES("\xC0\x80")));
    assert_false(utf8_is_valid(BYTES("\xED\xA0\x80")));
    assert_false(utf8_is_valid(BYTES("\xF4\x90\x80\x80")));
    assert_false(utf8_is_valid(BYTES("\xE2\x82")));
}

static void escapes_to(void (*add)(Text *, const char *, size_t), const char *expected)
{
    Text text = {0};
    add(&text, BYTES("é<\x1B\n\xFF\0\xC2\x9B"));
    assert_string_equal(text_string(&text), expected);
    text_free(&text);
}

TEST(any_bytes_become_text)
{
    escapes_to(encoding_add_printable, "é<\\x1b\n\\xff\\x00\\u009b");
    escapes_to(encoding_add_xml, "é&lt;\\x1b\n\\xff\\x00\\u009b");
    escapes_to(encoding_add_utf8, "é<\x1B\n\\xff\\x00\xC2\x9B");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_encoding_gives_the_same_text),
        cmocka_unit_test(binary_and_broken_files_are_refused),
        cmocka_unit_test(only_shortest_forms_of_characters_are_valid),
        cmocka_unit_test(any_bytes_become_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
