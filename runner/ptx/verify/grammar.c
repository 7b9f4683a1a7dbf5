#include "ptx/verify/grammar.h"

#include <assert.h>
#include <pthread.h>
#include <string.h>

#include "base/text.h"
#include "ptx/isa/forms.h"
#include "ptx/isa/opcodes.h"

// The sets, syntaxes and names do not change once they are indexed. The lock is for filling in a
// Syntax, and for the terms.
static struct {
    Arena arena;
    Map sets;
    Map syntaxes;
    Words names;
    Map terms; // the Words of each "a|b|<set>" that has been met
} grammar;
static pthread_once_t indexed = PTHREAD_ONCE_INIT;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

bool words_contain(const Words *words, const char *word)
{
    for (size_t i = 0; i < words->count; i++) {
        if (string_equals(words->items[i], word))
            return true;
    }
    return false;
}

static Words split(Arena *arena, const char *text, const char *separators)
{
    Words words = {0};
    char *rest = arena_string(arena, text ? text : "");
    while (rest) {
        const char *word = strsep(&rest, separators);
        if (*word)
            *LIST_ADD(arena, &words) = word;
    }
    return words;
}

// The text of the set whose name follows `open`, a '<'.
static const char *set_at(const char *open)
{
    const char *text = map_get_slice(&grammar.sets, open + 1, strcspn(open + 1, ">"));
    assert(text);
    return text;
}

// Adds each of "a|b|x<set>y". What stands around a set goes around each of its members.
static void add_alternatives(Words *words, const char *text)
{
    Arena *arena = &grammar.arena;
    Words alternatives = split(arena, text, "|");
    for (size_t i = 0; i < alternatives.count; i++) {
        const char *word = alternatives.items[i];
        const char *open = strchr(word, '<');
        if (!open) {
            *LIST_ADD(arena, words) = word;
            continue;
        }
        size_t first = words->count;
        const char *tail = strchr(open, '>') + 1;
        add_alternatives(words, set_at(open));
        for (size_t j = first; j < words->count && (open > word || *tail); j++)
            words->items[j] =
                arena_printf(arena, "%.*s%s%s", (int)(open - word), word, words->items[j], tail);
    }
}

// Most terms recur, within an instruction and between them.
static Words alternatives_of(const char *term, size_t length)
{
    Words *words = map_get_slice(&grammar.terms, term, length);
    if (!words) {
        words = ARENA_NEW(&grammar.arena, Words);
        add_alternatives(words, arena_slice(&grammar.arena, term, length));
        map_put_slice(&grammar.terms, &grammar.arena, term, length, words);
    }
    return *words;
}

static Choices parse_choices(const char *text)
{
    Choices choices = {0};
    while (text && *(text += strspn(text, " ]"))) {
        Choice choice = {.is_optional = *text == '[', .is_negated = *text == '!'};
        text += choice.is_optional || choice.is_negated;
        size_t length = strcspn(text, " ]");
        choice.words = alternatives_of(text, length);
        *LIST_ADD(&grammar.arena, &choices) = choice;
        text += length;
    }
    return choices;
}

// Whether the names of an INSTRUCTIONS row include `name`.
static bool lists_name(const char *names, const char *name)
{
    if (!strstr(names, name) && !strchr(names, '*'))
        return false;
    while (*names) {
        size_t length = strcspn(names, " ");
        bool is_prefix = names[length - 1] == '*';
        if (strncmp(names, name, length - is_prefix) == 0 && (is_prefix || !name[length]))
            return true;
        names += length + (names[length] == ' ');
    }
    return false;
}

static void add_term(Words *words, const char *term)
{
    Words alternatives = alternatives_of(term, strlen(term));
    for (size_t i = 0; i < alternatives.count; i++)
        *LIST_ADD(&grammar.arena, words) = alternatives.items[i];
}

static void read_syntax(Syntax *syntax)
{
    assert(ptx_opcode_find(syntax->name, strlen(syntax->name)) != PTX_OP_UNKNOWN);
    bool applies = false;
    for (const PtxRow *row = PTX_ROWS; row < PTX_ROWS + PTX_ROW_COUNT; row++) {
        const char *const *columns = row->columns;
        if (row->kind == PTX_ROW_INSTRUCTIONS)
            applies = lists_name(columns[0], syntax->name);
        else if (applies && row->kind == PTX_ROW_FORM)
            *LIST_ADD(&grammar.arena, &syntax->forms) =
                (Form){parse_choices(columns[0]), columns[1], parse_choices(columns[2])};
        else if (applies && row->kind == PTX_ROW_NEEDS)
            *LIST_ADD(&grammar.arena, &syntax->rules) =
                (Rule){parse_choices(columns[0]), parse_choices(columns[1])};
        else if (applies && row->kind == PTX_ROW_IGNORES)
            add_term(&syntax->ignored, columns[0]);
        else if (applies && row->kind == PTX_ROW_REPEATS)
            add_term(&syntax->repeatable, columns[0]);
    }
    assert(syntax->forms.count > 0);
}

bool syntax_ignores(const Syntax *syntax, const char *modifier)
{
    if (!words_contain(&syntax->ignored, modifier))
        return false;
    for (size_t i = 0; i < syntax->forms.count; i++) {
        const Choices *slots = &syntax->forms.items[i].slots;
        for (size_t j = 0; j < slots->count; j++) {
            if (words_contain(&slots->items[j].words, modifier))
                return false;
        }
    }
    return true;
}

static void index_rows(void)
{
    Arena *arena = &grammar.arena;
    for (const PtxRow *row = PTX_ROWS; row < PTX_ROWS + PTX_ROW_COUNT; row++) {
        if (row->kind == PTX_ROW_SET)
            map_put(&grammar.sets, arena, row->columns[0], arena_string(arena, row->columns[1]));
        if (row->kind != PTX_ROW_INSTRUCTIONS)
            continue;
        for (char *rest = arena_string(arena, row->columns[0]); rest;) {
            const char *name = strsep(&rest, " ");
            if (strchr(name, '*') || map_get(&grammar.syntaxes, name))
                continue;
            Syntax *syntax = ARENA_NEW(arena, Syntax);
            syntax->name = *LIST_ADD(arena, &grammar.names) = name;
            map_put(&grammar.syntaxes, arena, name, syntax);
        }
    }
}

const Syntax *grammar_find(const char *mnemonic)
{
    enum { LONGEST_NAME = 64 };
    pthread_once(&indexed, index_rows);
    for (size_t length = strnlen(mnemonic, LONGEST_NAME); length > 0; length--) {
        bool ends_word = !mnemonic[length] || mnemonic[length] == '.';
        Syntax *syntax = ends_word ? map_get_slice(&grammar.syntaxes, mnemonic, length) : NULL;
        if (!syntax)
            continue;
        pthread_mutex_lock(&lock);
        if (!syntax->forms.count)
            read_syntax(syntax);
        pthread_mutex_unlock(&lock);
        return syntax;
    }
    return NULL;
}

Words grammar_names(void)
{
    pthread_once(&indexed, index_rows);
    return grammar.names;
}

Words grammar_split(Arena *arena, const char *text, const char *separators)
{
    pthread_once(&indexed, index_rows);
    for (const char *open; (open = strchr(text, '<'));)
        text = arena_printf(arena, "%.*s%s%s", (int)(open - text), text, set_at(open),
                            strchr(open, '>') + 1);
    return split(arena, text, separators);
}
