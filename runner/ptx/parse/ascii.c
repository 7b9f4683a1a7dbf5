#include "ptx/parse/ascii.h"

#include "base/encoding.h"
#include "ptx/parse/lexer.h"

enum { NO_BREAK_SPACE = 0xA0, BYTE_ORDER_MARK = 0xFEFF };

bool ptx_is_ascii(const Text *text)
{
    unsigned char all = 0;
    for (size_t i = 0; i < text->length; i++)
        all |= (unsigned char)text->bytes[i];
    return all < 0x80;
}

bool ptx_blank_spaces(const char *path, Text *text, Error *error)
{
    PtxModule unparsed = {.path = path, .text = text->bytes, .size = text->length};
    for (PtxLexer lexer = ptx_lexer_at(&unparsed, 0, 1, error); lexer.token.kind != PTX_TOKEN_END;
         ptx_advance(&lexer)) {
        uint32_t at = ptx_offset(&lexer);
        if ((unsigned char)text->bytes[at] < 0x80)
            continue;
        uint32_t code = 0;
        size_t length = utf8_decode(text->bytes + at, text->length - at, &code);
        if (length == 0 || (code != NO_BREAK_SPACE && code != BYTE_ORDER_MARK))
            return PTX_FAIL(&lexer, &lexer.token,
                            "'%.*s' is not ASCII, as PTX outside comments must be; retype it",
                            (int)MAX_OF(length, 1), lexer.token.text);
        memset(text->bytes + at, ' ', length);
    }
    return true;
}

void ptx_blank_non_ascii(Text *text)
{
    for (size_t i = 0; i < text->length; i++) {
        if ((unsigned char)text->bytes[i] >= 0x80)
            text->bytes[i] = ' ';
    }
}
