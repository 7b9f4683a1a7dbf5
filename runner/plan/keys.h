// Reads the value of a fixed key. Where the key is absent, each leaves its result as it was.
#ifndef PTXRUN_PLAN_KEYS_H
#define PTXRUN_PLAN_KEYS_H

#include "plan/names.h"

// A section, with what reading it takes.
typedef struct Keys {
    Names *names;
    const Section *section;
    Error *error;
} Keys;

// A formula that may depend on the run.
bool key_formula(Keys keys, const char *key, NumberKind kind, const Expr **expr);
// A condition for each element of an array.
bool key_condition(Keys keys, const char *key, const Shape *shape, const Expr **expr);

// These are known while planning.
bool key_count(Keys keys, const char *key, uint64_t *count);
bool key_real(Keys keys, const char *key, double *real);
bool key_amount(Keys keys, const char *key, double *amount); // finite, from 0 up
bool key_flag(Keys keys, const char *key, bool *flag);
bool key_text(Keys keys, const char *key, const char **text);
// One of `words`, in any case.
bool key_word(Keys keys, const char *key, const char *const *words, size_t count, size_t *index);
// The same for `text`, a part of that key's value.
bool match_word(Keys keys, const char *key, const char *text, const char *const *words,
                size_t count, size_t *index);
// Texts between commas, or between spaces where `ends_item` says so.
bool key_texts(Keys keys, const char *key, bool (*ends_item)(const char *, size_t), Strings *texts);

// The NAME of [section NAME] or a user's key, which may be quoted.
const char *read_name(Names *names, const char *text, Location where, Error *error);

#endif
