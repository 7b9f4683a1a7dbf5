#include "plan/keys.h"

#include <math.h>
#include <strings.h>

// Parses the entry, and readies a compiler for it.
static const Node *start(Keys keys, const Entry *entry, Setting setting, Compiler *compiler)
{
    Scope *scope = &keys.names->scope;
    *compiler = compiler_start(scope, entry_source(scope->arena, entry), setting, keys.error);
    return parse_value(scope->arena, compiler->source, keys.error);
}

bool key_formula(Keys keys, const char *key, NumberKind kind, const Expr **expr)
{
    const Entry *entry = section_find(keys.section, key);
    if (!entry)
        return true;
    Compiler compiler;
    const Node *node = start(keys, entry, (Setting){0}, &compiler);
    *expr = node ? compile_as(&compiler, node, kind) : NULL;
    return *expr != NULL;
}

bool key_condition(Keys keys, const char *key, const Shape *shape, const Expr **expr)
{
    const Entry *entry = section_find(keys.section, key);
    if (!entry)
        return true;
    Compiler compiler;
    const Node *node = start(keys, entry, (Setting){.shape = shape}, &compiler);
    *expr = node ? compile_condition(&compiler, node) : NULL;
    return *expr != NULL;
}

bool key_count(Keys keys, const char *key, uint64_t *count)
{
    const Entry *entry = section_find(keys.section, key);
    if (!entry)
        return true;
    Compiler compiler;
    const Node *node = start(keys, entry, (Setting){0}, &compiler);
    return node && compile_count(&compiler, node, count);
}

bool key_real(Keys keys, const char *key, double *real)
{
    const Entry *entry = section_find(keys.section, key);
    if (!entry)
        return true;
    Compiler compiler;
    Number number;
    const Node *node = start(keys, entry, (Setting){0}, &compiler);
    if (!node || !compile_constant(&compiler, compile_as(&compiler, node, NUMBER_REAL), &number))
        return false;
    *real = number.real;
    return true;
}

bool key_amount(Keys keys, const char *key, double *amount)
{
    const Entry *entry = section_find(keys.section, key);
    if (!key_real(keys, key, amount))
        return false;
    return !entry || (*amount >= 0 && isfinite(*amount)) ||
           INVALID(keys.error, entry->value_where,
                   "%s is %s, but it must be a finite number from 0 up", key,
                   real_format(*amount).text);
}

bool key_flag(Keys keys, const char *key, bool *flag)
{
    const Entry *entry = section_find(keys.section, key);
    uint64_t value = *flag;
    if (key_count(keys, key, &value) && value <= 1) {
        *flag = value;
        return true;
    }
    return INVALID(keys.error, entry->value_where, "%s must be true or false, not '%.60s'", key,
                   entry->value);
}

bool key_text(Keys keys, const char *key, const char **text)
{
    const Entry *entry = section_find(keys.section, key);
    if (!entry)
        return true;
    Source source = {entry->value, entry->value_where};
    *text = template_expand(&keys.names->scope, span_of_source(&source), keys.error);
    return *text != NULL;
}

bool key_word(Keys keys, const char *key, const char *const *words, size_t count, size_t *index)
{
    const char *text = NULL;
    return key_text(keys, key, &text) &&
           (!text || match_word(keys, key, text, words, count, index));
}

bool match_word(Keys keys, const char *key, const char *text, const char *const *words,
                size_t count, size_t *index)
{
    for (size_t i = 0; i < count; i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *index = i;
            return true;
        }
    }
    error_set(keys.error, STATUS_INVALID, section_find(keys.section, key)->value_where,
              "%s cannot be '%.60s'; write", key, text);
    for (size_t i = 0; i < count; i++)
        error_append(keys.error, "%s %s", i == 0 ? "" : i + 1 < count ? "," : " or", words[i]);
    return false;
}

bool key_texts(Keys keys, const char *key, bool (*ends_item)(const char *, size_t), Strings *texts)
{
    const Entry *entry = section_find(keys.section, key);
    if (!entry)
        return true;
    Scope *scope = &keys.names->scope;
    TextSpans items = span_split(scope->arena, entry_source(scope->arena, entry), ends_item);
    for (size_t i = 0; i < items.count; i++) {
        const char *text = template_expand(scope, items.items[i], keys.error);
        if (!text)
            return false;
        *LIST_ADD(scope->arena, texts) = text;
    }
    return true;
}

const char *read_name(Names *names, const char *text, Location where, Error *error)
{
    Source source = {text, where};
    return template_expand(&names->scope, span_of_source(&source), error);
}
