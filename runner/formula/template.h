// Text in a spec: bare, "quoted with C escapes" or 'raw', with ${var} in the first two.
#ifndef PTXRUN_FORMULA_TEMPLATE_H
#define PTXRUN_FORMULA_TEMPLATE_H

#include "formula/scope.h"

typedef struct TextSpan {
    const Source *source;
    size_t start;
    size_t end;
} TextSpan;

typedef LIST(TextSpan) TextSpans;

TextSpan span_of_source(const Source *source);
bool span_is_quoted(TextSpan span);
// Splits at the commas outside quotes, and at white space after a word that `ends_item` accepts.
TextSpans span_split(Arena *arena, const Source *source,
                     bool (*ends_item)(const char *item, size_t length));

// Some text, then perhaps the variable of a [repeat].
typedef struct TemplatePart {
    const char *text;
    bool has_counter;
    unsigned counter;
} TemplatePart;

// One part, unless the text changes from round to round of a [repeat].
typedef LIST(TemplatePart) Template;

bool template_compile(Scope *scope, TextSpan span, Template *template, Error *error);
char *template_render(const Template *template, const uint64_t *counters, Arena *arena);

// For text that must be known while planning.
const char *template_expand(Scope *scope, TextSpan span, Error *error);

#endif
