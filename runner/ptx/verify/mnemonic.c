// Finds an instruction's form in the ISA table, or says what is nearest to it and how it differs.
#include <assert.h>
#include <ctype.h>
#include <string.h>

#include "base/suggest.h"
#include "base/text.h"
#include "ptx/verify/pattern.h"

enum { MOST_SLOTS = 32, MOST_LISTED = 12 };

// A form whose modifiers a mnemonic has.
typedef struct CandidateForm {
    const Form *form;
    bool is_available; // in the module's version and for its target
    Patterns patterns;
    uint32_t fewest_operands;
} CandidateForm;

typedef LIST(CandidateForm) Candidates;

// The modifiers that follow an instruction's name.
typedef struct Modifiers {
    const char *const *items;
    size_t count;
} Modifiers;

// How a mnemonic differs from a form.
typedef struct FormMismatch {
    unsigned cost;        // 0 where it does not
    const char *extra;    // the first modifier that found no slot
    const char *rival;    // the modifier that has taken its slot, if one has
    const Choice *absent; // the first slot that must be filled and is not
} FormMismatch;

typedef enum Sequence { UNORDERED, TYPES, SPACES, LAYOUTS, SEQUENCE_COUNT } Sequence;

static Sequence sequence_of(const char *word)
{
    PtxType type = ptx_type_find(word);
    if ((type != PTX_NO_TYPE && type != PTX_B1024) || (word[0] == 'b' && strstr(word, "x16")))
        return TYPES;
    if (ptx_space_find(word) != PTX_GENERIC)
        return SPACES;
    return string_equals(word, "row") || string_equals(word, "col") ? LAYOUTS : UNORDERED;
}

// A wrong type puts a form further off than any other modifier does.
static unsigned cost_of(const char *word)
{
    return sequence_of(word) == TYPES ? 4 : 1;
}

static FormMismatch compare(const Syntax *syntax, const Form *form, Modifiers modifiers)
{
    assert(form->slots.count <= MOST_SLOTS);
    FormMismatch difference = {0};
    const char *filled[MOST_SLOTS] = {0};
    size_t first_free[SEQUENCE_COUNT] = {0};
    for (size_t i = 0; i < modifiers.count; i++) {
        const char *word = modifiers.items[i];
        const char *rival = NULL;
        Sequence sequence = sequence_of(word);
        size_t slot = 0;
        for (; slot < form->slots.count; slot++) {
            if (!words_contain(&form->slots.items[slot].words, word))
                continue;
            if (!filled[slot] && slot >= first_free[sequence])
                break;
            rival = filled[slot];
        }
        if (slot < form->slots.count) {
            filled[slot] = word;
            first_free[sequence] = sequence == UNORDERED ? 0 : slot;
            continue;
        }
        if (syntax_ignores(syntax, word) ||
            (rival && string_equals(rival, word) && words_contain(&syntax->repeatable, word)))
            continue;
        difference.cost += cost_of(word);
        if (!difference.extra) {
            difference.extra = word;
            difference.rival = rival;
        }
    }
    for (size_t slot = 0; slot < form->slots.count; slot++) {
        const Choice *choice = &form->slots.items[slot];
        if (filled[slot] || choice->is_optional)
            continue;
        difference.cost += cost_of(choice->words.items[0]);
        difference.absent = difference.absent ? difference.absent : choice;
    }
    return difference;
}

static bool is_version(const char *word)
{
    return isdigit((unsigned char)word[0]) && word[1] == '.';
}

static bool is_target(const char *word)
{
    return string_starts_with(word, "sm_");
}

// The first of a condition's words that is true of the instruction; NULL where none is.
static const char *true_word(const Verifier *verifier, const Choice *condition)
{
    for (size_t i = 0; i < condition->words.count; i++) {
        const char *word = condition->words.items[i];
        bool is_true;
        if (is_version(word))
            is_true = verifier_has_version(verifier, ptx_version_parse(word));
        else if (is_target(word))
            is_true = ptx_target_includes(verifier->target, ptx_target_parse(word));
        else
            is_true = ptx_has_modifier(verifier->instruction, word);
        if (is_true)
            return word;
    }
    return NULL;
}

static const Choice *first_unmet(const Verifier *verifier, const Choices *conditions)
{
    for (size_t i = 0; i < conditions->count; i++) {
        const Choice *condition = &conditions->items[i];
        if (!true_word(verifier, condition) != condition->is_negated)
            return condition;
    }
    return NULL;
}

static void append_word(Error *error, const char *word)
{
    if (is_version(word))
        error_append(error, ".version %s or later", word);
    else if (!is_target(word))
        error_append(error, ".%s", word);
    else if (string_ends_with(word, "f"))
        error_append(error, ".target %s or one of its family", word);
    else
        error_append(error, ".target %s%s", word, string_ends_with(word, "a") ? "" : " or later");
}

static void append_alternatives(Error *error, const Words *words)
{
    size_t count = MIN_OF(words->count, MOST_LISTED);
    for (size_t i = 0; i < count; i++) {
        error_append(error, "%s", i == 0 ? "" : i + 1 < words->count ? ", " : " or ");
        append_word(error, words->items[i]);
    }
    if (count < words->count)
        error_append(error, " or the like");
}

// `premises` are those of the rule that sets the condition; NULL for a form's own.
static bool refuse_condition(Verifier *verifier, const Choices *premises, const Choice *condition)
{
    Error *error = verifier->error;
    const char *word =
        condition->is_negated ? true_word(verifier, condition) : condition->words.items[0];
    // Later versions have brought features to more families, but never to older cards.
    bool is_too_old = is_target(word) && !ptx_target_parse(word).suffix;
    verifier_refuse(verifier, is_too_old, 0, "'%s'", verifier->instruction->mnemonic);
    if (!error)
        return false;
    for (size_t i = 0; premises && i < premises->count; i++) {
        const char *premise = true_word(verifier, &premises->items[i]);
        if (premise) {
            error_append(error, i ? " and " : ", with ");
            append_word(error, premise);
        }
    }
    error_append(error, "%s", premises && premises->count ? ", " : " ");
    if (condition->is_negated) {
        error_append(error, "cannot have ");
        append_word(error, word);
    } else {
        error_append(error, "needs ");
        append_alternatives(error, &condition->words);
    }
    const PtxModule *module = verifier->module;
    if (is_version(word))
        error_append(error, "; the module has .version %u.%u", module->version / 10,
                     module->version % 10);
    else if (is_target(word))
        error_append(error, "; the module has .target %s", module->target);
    return false;
}

static bool refuse_name(Verifier *verifier)
{
    const PtxInstruction *instruction = verifier->instruction;
    Words names = grammar_names();
    // Each name is compared with as many words of the mnemonic as it has itself.
    Suggestion nearest = {0};
    Words endings = {0};
    size_t opcode_length = strlen(instruction->opcode);
    for (size_t i = 0; verifier->error && i < names.count; i++) {
        const char *name = names.items[i];
        size_t length = opcode_length;
        for (const char *dot = name; (dot = strchr(dot + 1, '.')) && instruction->mnemonic[length];)
            length += 1 + strcspn(instruction->mnemonic + length + 1, ".");
        Suggestion one = {.typed = arena_slice(&verifier->arena, instruction->mnemonic, length)};
        suggestion_offer(&one, name);
        if (one.best && (!nearest.best || one.distance < nearest.distance))
            nearest = one;
        if (string_starts_with(name, instruction->opcode) && name[opcode_length] == '.')
            *LIST_ADD(&verifier->arena, &endings) = name + opcode_length + 1;
    }
    verifier_refuse(verifier, false, 0, "PTX has no instruction '%s'",
                    endings.count ? instruction->mnemonic : instruction->opcode);
    if (endings.count && (!nearest.best || nearest.distance > 1)) {
        error_append(verifier->error, "; '%s' is followed by ", instruction->opcode);
        append_alternatives(verifier->error, &endings);
    } else if (verifier->error) {
        suggestion_append(&nearest, verifier->error);
    }
    return false;
}

// Whether any form has the modifier. If none has, `suggestion` is left with the nearest that one
// has.
static bool knows_modifier(const Syntax *syntax, Suggestion *suggestion)
{
    for (size_t i = 0; i < syntax->forms.count; i++) {
        const Choices *slots = &syntax->forms.items[i].slots;
        for (size_t j = 0; j < slots->count; j++) {
            const Words *words = &slots->items[j].words;
            if (words_contain(words, suggestion->typed))
                return true;
            for (size_t k = 0; k < words->count; k++)
                suggestion_offer(suggestion, words->items[k]);
        }
    }
    return false;
}

// Adds what must follow a name such as mul to make a longer one that has these modifiers: lo, hi.
static void add_endings(Verifier *verifier, const Syntax *syntax, Modifiers modifiers, Words *words)
{
    Words names = grammar_names();
    size_t length = strlen(syntax->name);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if (!string_starts_with(name, syntax->name) || name[length] != '.')
            continue;
        const Syntax *longer = grammar_find(name);
        for (size_t j = 0; j < longer->forms.count; j++) {
            if (!compare(longer, &longer->forms.items[j], modifiers).cost) {
                *LIST_ADD(&verifier->arena, words) = name + length + 1;
                break;
            }
        }
    }
}

// Of the forms that differ least, gives the first. `wanted` gets what would fill their empty slots.
static FormMismatch find_nearest(Verifier *verifier, const Syntax *syntax, Modifiers modifiers,
                                 Words *wanted)
{
    FormMismatch nearest = {.cost = UINT32_MAX};
    for (size_t i = 0; i < syntax->forms.count; i++) {
        const Form *form = &syntax->forms.items[i];
        FormMismatch difference = compare(syntax, form, modifiers);
        if (!difference.cost || difference.cost > nearest.cost)
            continue;
        if (difference.cost < nearest.cost) {
            nearest = difference;
            wanted->count = 0;
        }
        for (size_t j = 0; difference.absent && j < difference.absent->words.count; j++) {
            if (!words_contain(wanted, difference.absent->words.items[j]))
                *LIST_ADD(&verifier->arena, wanted) = difference.absent->words.items[j];
        }
    }
    return nearest;
}

static bool refuse_modifiers(Verifier *verifier, const Syntax *syntax, Modifiers modifiers)
{
    Error *error = verifier->error;
    verifier_refuse(verifier, false, 0, "'%s' ", verifier->instruction->mnemonic);
    if (!error)
        return false;
    Words wanted = {0};
    Words endings = {0};
    FormMismatch nearest = find_nearest(verifier, syntax, modifiers, &wanted);
    add_endings(verifier, syntax, modifiers, &endings);
    if (endings.count && nearest.extra) {
        nearest.extra = NULL;
        wanted.count = 0;
    }
    for (size_t i = 0; i < endings.count; i++)
        *LIST_ADD(&verifier->arena, &wanted) = endings.items[i];

    Suggestion suggestion = {.typed = nearest.extra};
    if (!nearest.extra) {
        error_append(error, "needs ");
        append_alternatives(error, &wanted);
    } else if (nearest.rival && !nearest.absent) {
        if (string_equals(nearest.rival, nearest.extra))
            error_append(error, "has .%s once too often", nearest.extra);
        else
            error_append(error, "cannot have both .%s and .%s", nearest.rival, nearest.extra);
    } else if (sequence_of(nearest.extra) != TYPES && !knows_modifier(syntax, &suggestion) &&
               suggestion.best) {
        error_append(error, "cannot have .%s; did you mean '.%s'?", nearest.extra, suggestion.best);
    } else {
        error_append(error, "cannot have .%s", nearest.extra);
        if (wanted.count) {
            error_append(error, "; it takes ");
            append_alternatives(error, &wanted);
        }
    }
    return false;
}

static Modifiers modifiers_after(const PtxInstruction *instruction, const char *name)
{
    Modifiers modifiers = {instruction->modifiers, instruction->modifier_count};
    for (const char *dot = name; (dot = strchr(dot + 1, '.')); modifiers.count--)
        modifiers.items++;
    return modifiers;
}

static bool check_rules(Verifier *verifier, const Syntax *syntax)
{
    for (size_t i = 0; i < syntax->rules.count; i++) {
        const Rule *rule = &syntax->rules.items[i];
        const Choice *unmet = first_unmet(verifier, &rule->conditions);
        if (unmet && !first_unmet(verifier, &rule->premises))
            return refuse_condition(verifier, &rule->premises, unmet);
    }
    return true;
}

static bool find_candidates(Verifier *verifier, Candidates *candidates)
{
    const Syntax *syntax = grammar_find(verifier->instruction->mnemonic);
    if (!syntax)
        return refuse_name(verifier);
    Modifiers modifiers = modifiers_after(verifier->instruction, syntax->name);
    bool is_current = false;
    for (size_t i = 0; i < syntax->forms.count; i++) {
        const Form *form = &syntax->forms.items[i];
        if (compare(syntax, form, modifiers).cost)
            continue;
        const Choice *unmet = first_unmet(verifier, &form->conditions);
        is_current |= !unmet || !unmet->is_negated;
        *LIST_ADD(&verifier->arena, candidates) = (CandidateForm){form, .is_available = !unmet};
    }
    // Of a form that has been withdrawn, it helps more to say what today's has.
    if (!is_current)
        return refuse_modifiers(verifier, syntax, modifiers);
    if (!check_rules(verifier, syntax))
        return false;
    for (size_t i = 0; i < candidates->count; i++) {
        CandidateForm *candidate = &candidates->items[i];
        candidate->patterns = patterns_of(verifier, candidate->form);
        for (size_t j = 0; j < candidate->patterns.count; j++)
            candidate->fewest_operands += !(candidate->patterns.items[j].flags & MAY_BE_ABSENT);
    }
    return true;
}

static bool takes_count(const CandidateForm *candidate, uint32_t count)
{
    return count >= candidate->fewest_operands && count <= candidate->patterns.count;
}

static bool refuse_count(Verifier *verifier, const Candidates *candidates)
{
    size_t fewest = SIZE_MAX;
    size_t most = 0;
    for (size_t i = 0; i < candidates->count; i++) {
        fewest = MIN_OF(fewest, candidates->items[i].fewest_operands);
        most = MAX_OF(most, candidates->items[i].patterns.count);
    }
    const PtxInstruction *instruction = verifier->instruction;
    if (fewest == most)
        return REFUSE(verifier, "'%s' takes %zu operand%s, not %u", instruction->mnemonic, most,
                      plural(most), instruction->operand_count);
    return REFUSE(verifier, "'%s' takes %zu %s %zu operands, not %u", instruction->mnemonic, fewest,
                  most == fewest + 1 ? "or" : "to", most, instruction->operand_count);
}

// Tries each candidate in silence. If none fits, the one that came closest says why.
static bool check_operands(Verifier *verifier, const Candidates *candidates)
{
    uint32_t count = verifier->instruction->operand_count;
    Error *error = verifier->error;
    const CandidateForm *closest = NULL;
    uint32_t most_fitting = 0;
    bool fits = false;
    verifier->error = NULL;
    for (size_t i = 0; i < candidates->count && !fits; i++) {
        const CandidateForm *candidate = &candidates->items[i];
        if (!takes_count(candidate, count))
            continue;
        uint32_t fitting = count_fitting_operands(verifier, &candidate->patterns);
        fits = fitting == count && candidate->is_available;
        if (!closest || fitting > most_fitting) {
            closest = candidate;
            most_fitting = fitting;
        }
    }
    verifier->error = error;
    if (fits)
        return true;
    if (!closest)
        return refuse_count(verifier, candidates);
    return count_fitting_operands(verifier, &closest->patterns) == count &&
           refuse_condition(verifier, NULL, first_unmet(verifier, &closest->form->conditions));
}

bool verify_instruction(Verifier *verifier)
{
    const PtxInstruction *instruction = verifier->instruction;
    Arena *arena = &verifier->arena;
    Candidates *candidates = map_get(&verifier->mnemonics, instruction->mnemonic);
    if (!candidates) {
        candidates = ARENA_NEW(arena, Candidates);
        if (!find_candidates(verifier, candidates))
            return false;
        map_put(&verifier->mnemonics, arena, arena_string(arena, instruction->mnemonic),
                candidates);
    }
    return instruction->op == PTX_OP_CALL ? verify_call(verifier)
                                          : check_operands(verifier, candidates);
}
