// From bytes of unknown origin to text.
#ifndef PTXRUN_BASE_ENCODING_H
#define PTXRUN_BASE_ENCODING_H

#include "base/error.h"
#include "base/text.h"

// The length of the UTF-8 character at the start of `bytes`. Where there is no valid one, it is 0,
// and `*code` is the first byte.
size_t utf8_decode(const char *bytes, size_t size, uint32_t *code);
bool utf8_is_valid(const char *bytes, size_t size);
// How many characters there are, for lining up columns.
size_t utf8_length(const char *string);

// Appends the contents of a text file as UTF-8 with "\n" for line ends and no byte order mark.
// The file is UTF-8, or the UTF-16 or UTF-32 that its mark declares. A byte that is not UTF-8, such
// as a Latin-1 letter in a comment, stays as it is. Refuses binary data.
// `path` is for messages. The caller frees `out` either way.
bool encoding_decode(const char *path, const char *bytes, size_t size, Text *out, Error *error);

// These three append any bytes as valid UTF-8, spelling what cannot stand as \xNN or \uNNNN.
// Keeps tabs and line feeds, but nothing else that a terminal would obey.
void encoding_add_printable(Text *out, const char *bytes, size_t size);
// The same with entities, for XML content and attributes alike.
void encoding_add_xml(Text *out, const char *bytes, size_t size);
// Keeps every valid character but NUL, for a JSON library to escape.
void encoding_add_utf8(Text *out, const char *bytes, size_t size);

#endif
