// The driver refuses PTX with any byte above 127, even in a comment.
#ifndef PTXRUN_PTX_PARSE_ASCII_H
#define PTXRUN_PTX_PARSE_ASCII_H

#include "base/error.h"
#include "base/text.h"

bool ptx_is_ascii(const Text *text);
// Turns byte order marks and no-break spaces into spaces, and refuses any other such character
// outside comments and strings: dropping a pasted minus sign would change a number.
bool ptx_blank_spaces(const char *path, Text *text, Error *error);
// Turns all such bytes into spaces. Nothing moves, so a parsed module stays valid.
void ptx_blank_non_ascii(Text *text);

#endif
