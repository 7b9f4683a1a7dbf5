// The rows of ptx/isa/forms.h, split into words. An instruction is split when it is first asked
// for, by any thread, and then kept for the life of the process.
#ifndef PTXRUN_PTX_VERIFY_GRAMMAR_H
#define PTXRUN_PTX_VERIFY_GRAMMAR_H

#include <stdbool.h>

#include "base/map.h"

typedef LIST(const char *) Words;

// One slot of a form's modifiers, or one condition: "a|b", "[a|b]" or "!a|b".
typedef struct Choice {
    Words words;
    bool is_optional;
    bool is_negated;
} Choice;

typedef LIST(Choice) Choices;

typedef struct Form {
    Choices slots;
    const char *operands; // still text, since their meaning depends on the modifiers
    Choices conditions;
} Form;

typedef struct Rule {
    Choices premises;
    Choices conditions;
} Rule;

// All that the table says of one name, such as mul.lo.
typedef struct Syntax {
    const char *name;
    LIST(Form) forms;
    LIST(Rule) rules;
    Words ignored;
    Words repeatable;
} Syntax;

// Of the longest name that the mnemonic starts with; NULL where there is none.
const Syntax *grammar_find(const char *mnemonic);
// The name of every Syntax.
Words grammar_names(void);
// The text with each <set> written out, split at any of the separators.
Words grammar_split(Arena *arena, const char *text, const char *separators);

// Whether ptxas passes over the modifier: an IGNORES row lists it, and no form has it.
bool syntax_ignores(const Syntax *syntax, const char *modifier);
bool words_contain(const Words *words, const char *word);

#endif
