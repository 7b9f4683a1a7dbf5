#include "spec/structure.h"

#include "base/map.h"
#include "spec/schema.h"

enum { DEEPEST_REPEAT = 200 };

// What the sections above have brought.
typedef struct Seen {
    Arena arena;
    Map names[SECTION_KIND_COUNT]; // "" stands for no name
    bool launch;
    const Section *repeats[DEEPEST_REPEAT];
    size_t depth;
} Seen;

static bool check_alternatives(const Section *section, const KeyRule *a, const KeyRule *b,
                               Error *error)
{
    const char *word = section_kind_name(section->kind);
    const Entry *first = section_find(section, a->key);
    const Entry *second = section_find(section, b->key);
    if (!first && !second)
        return INVALID(error, section->where, "[%s] needs '%s' (%s) or '%s' (%s)", word, a->key,
                       a->help, b->key, b->help);
    if (first && second)
        return INVALID(error, MAX_OF(first, second)->where,
                       "[%s] takes '%s' or '%s', not both\n'%s' is %s\n'%s' is %s", word, a->key,
                       b->key, a->key, a->help, b->key, b->help);
    return true;
}

static bool check_keys(const Section *section, Error *error)
{
    const KeyRule *alternative = NULL;
    for (const KeyRule *rule = schema_next_key(section->kind, NULL); rule;
         rule = schema_next_key(section->kind, rule)) {
        if (rule->use == KEY_REQUIRED && !section_find(section, rule->key))
            return INVALID(error, section->where, "[%s] needs '%s': %s",
                           section_kind_name(section->kind), rule->key, rule->help);
        if (rule->use != KEY_ALTERNATIVE)
            continue;
        if (alternative && !check_alternatives(section, alternative, rule, error))
            return false;
        alternative = rule;
    }
    return true;
}

static bool check_unique(const Section *section, Seen *seen, Error *error)
{
    const SectionRule *rule = schema_section(section->kind);
    if (!(rule->traits & (section->name ? SECTION_ONCE_PER_NAME : SECTION_ONCE)))
        return true;
    const char *name = section->name ? section->name : "";
    const Section *first = map_get(&seen->names[section->kind], name);
    if (first)
        return INVALID(error, section->where, "[%s%s%s] is given twice, first on line %u; %s",
                       rule->word, *name ? " " : "", name, first->where.line,
                       section->kind == SECTION_MODULE
                           ? "give each its own name, as in [module NAME], or list several files "
                             "in one to link them"
                           : "merge the two");
    map_put(&seen->names[section->kind], &seen->arena, name, (void *)section);
    return true;
}

static bool check_place(const Section *section, Seen *seen, Error *error)
{
    const SectionRule *rule = schema_section(section->kind);
    seen->launch |= section->kind == SECTION_LAUNCH;
    if ((rule->traits & SECTION_AFTER_LAUNCH) && !seen->launch)
        return INVALID(error, section->where,
                       "[%s] stands above the first [launch], where no kernel has run yet; steps "
                       "run in file order, so move it below",
                       rule->word);
    if (section->kind == SECTION_REPEAT) {
        if (seen->depth == DEEPEST_REPEAT)
            return INVALID(error, section->where, "[repeat] is nested deeper than the limit of %d",
                           DEEPEST_REPEAT);
        seen->repeats[seen->depth++] = section;
    } else if (section->kind == SECTION_END) {
        if (seen->depth == 0)
            return INVALID(error, section->where, "[end] has no [repeat] above it; remove it");
        seen->depth--;
    }
    return true;
}

bool structure_check(const Spec *spec, Error *error)
{
    Seen seen = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < spec->sections.count; i++) {
        const Section *section = &spec->sections.items[i];
        ok = check_place(section, &seen, error) && check_unique(section, &seen, error) &&
             check_keys(section, error);
    }
    arena_free(&seen.arena);
    if (ok && seen.depth > 0)
        return INVALID(error, seen.repeats[seen.depth - 1]->where,
                       "this [repeat] is never closed; put [end] below the last step to repeat");
    return ok;
}
