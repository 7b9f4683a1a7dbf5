// Reads the command line by the tables of commands and flags. Not through getopt_long, which takes
// abbreviations that a later flag would break.
#include <string.h>
#include <unistd.h>

#include "base/suggest.h"
#include "cli/flags.h"

typedef struct ArgumentParser {
    Arguments *arguments;
    char **next;
    LIST(const Flag *) given;
} ArgumentParser;

static const Flag *find_flag(const char *word, size_t length)
{
    for (const Flag *flag = FLAGS; flag < FLAGS + FLAG_COUNT; flag++) {
        bool is_long = word[1] == '-' && strlen(flag->name) == length - 2 &&
                       strncmp(flag->name, word + 2, length - 2) == 0;
        if (is_long || (length == 2 && word[1] == flag->letter))
            return flag;
    }
    return NULL;
}

static bool refuse_flag(Arena *arena, const char *word, Error *error)
{
    const char *typed = arena_slice(arena, word, strcspn(word, "="));
    error_set(error, STATUS_INVALID, NOWHERE, "unknown flag '%s'", typed);
    Suggestion suggestion = {.typed = typed + strspn(typed, "-")};
    for (const Flag *flag = FLAGS; flag < FLAGS + FLAG_COUNT; flag++) {
        if (strlen(suggestion.typed) > 2 && string_starts_with(flag->name, suggestion.typed))
            suggestion = (Suggestion){suggestion.typed, flag->name, 0};
        suggestion_offer(&suggestion, flag->name);
    }
    if (suggestion.best)
        error_append(error, "; did you mean '--%s'?", suggestion.best);
    else
        error_append(error, "; see `ptxrun --help`");
    return false;
}

// Takes `--name value`, `--name=value`, `-x value` and `-xvalue`.
static bool read_flag(ArgumentParser *parser, const char *word, Error *error)
{
    Arguments *arguments = parser->arguments;
    bool is_long = word[1] == '-';
    int length = is_long ? (int)strcspn(word, "=") : 2;
    const Flag *flag = find_flag(word, (size_t)length);
    const char *value = word[length] ? word + length + is_long : NULL;
    bool lacks_dash =
        !is_long && find_flag(arena_printf(&arguments->arena, "-%s", word), strlen(word) + 1);
    if (!flag || lacks_dash || (value && !flag->value && !is_long))
        return refuse_flag(&arguments->arena, word, error);
    if (value && !flag->value)
        return INVALID(error, NOWHERE, "%.*s takes no value", length, word);
    if (!value && flag->value) {
        // A value that looks like a flag was more likely forgotten; `--name=--value` still works.
        if (!*parser->next || string_starts_with(*parser->next, "--"))
            return INVALID(error, NOWHERE, "%s needs a value, as in `%s %s`", word, word,
                           flag->value);
        value = *parser->next++;
    }
    *LIST_ADD(&arguments->arena, &parser->given) = flag;
    if (flag->store((char *)arguments + flag->member, value, &arguments->arena, error))
        return true;
    error_prepend(error, "%.*s %s cannot be '%s'; it takes ", length, word, flag->value, value);
    return false;
}

// The first word that is no flag may name a command.
static void read_word(Arguments *arguments, const char *word)
{
    if (arguments->command == COMMANDS && arguments->operands.count == 0) {
        for (size_t i = 1; i < COMMAND_COUNT; i++) {
            if (string_equals(word, COMMANDS[i].name)) {
                arguments->command = &COMMANDS[i];
                return;
            }
        }
        if (string_equals(word, "help")) {
            arguments->help = true;
            return;
        }
    }
    *LIST_ADD(&arguments->arena, &arguments->operands) = word;
}

static void append_call(const Command *command, Error *error)
{
    error_append(error, "`ptxrun %s`", command->name ? command->name : "SPEC");
}

static bool check_flag(const Flag *flag, const Command *command, Error *error)
{
    if (flag->commands & command->bit)
        return true;
    error_set(error, STATUS_INVALID, NOWHERE, "--%s is not for ", flag->name);
    append_call(command, error);
    const char *lead = "; use it with ";
    for (size_t i = 0; i < COMMAND_COUNT; i++) {
        if (flag->commands & COMMANDS[i].bit) {
            error_append(error, "%s", lead);
            append_call(&COMMANDS[i], error);
            lead = " or ";
        }
    }
    return false;
}

// A plain run's first operand, if it is no file, may be a misspelt command.
static bool check_command(const Arguments *arguments, Error *error)
{
    if (arguments->command != COMMANDS || arguments->operands.count == 0)
        return true;
    const char *word = arguments->operands.items[0];
    if (strpbrk(word, "./") || access(word, F_OK) == 0)
        return true;
    if (string_equals(word, "run"))
        return INVALID(error, NOWHERE, "there is no command 'run'; write just `ptxrun SPEC`");
    Suggestion suggestion = {.typed = word};
    for (size_t i = 1; i < COMMAND_COUNT; i++)
        suggestion_offer(&suggestion, COMMANDS[i].name);
    return !suggestion.best ||
           INVALID(error, NOWHERE, "'%s' is neither a command nor a file; did you mean '%s'?", word,
                   suggestion.best);
}

static bool check_operands(const Arguments *arguments, Error *error)
{
    const Command *command = arguments->command;
    size_t count = arguments->operands.count;
    if (count < command->fewest_operands)
        error_set(error, STATUS_INVALID, NOWHERE, "an argument is missing; see `ptxrun --help`");
    else if (count > command->most_operands)
        error_set(error, STATUS_INVALID, NOWHERE, "unexpected argument '%s'%s",
                  arguments->operands.items[command->most_operands],
                  command->name ? "" : "; `ptxrun test` runs several specs");
    else
        return true;
    error_append(error, "\nusage: ptxrun%s%s [FLAG]... %s", command->name ? " " : "",
                 command->name ? command->name : "", command->operands);
    return false;
}

static bool check_all(const ArgumentParser *parser, Error *error)
{
    Arguments *arguments = parser->arguments;
    if (!check_command(arguments, error))
        return false;
    for (size_t i = 0; i < parser->given.count; i++) {
        if (!check_flag(parser->given.items[i], arguments->command, error))
            return false;
    }
    return check_operands(arguments, error) &&
           device_choice_parse(arguments->device_name, &arguments->device, error);
}

bool arguments_parse(char **argv, Arguments *arguments, Error *error)
{
    arguments->argv = argv;
    arguments->command = COMMANDS;
    ArgumentParser parser = {.arguments = arguments, .next = argv + (*argv != NULL)};
    for (char **word = parser.next; *word && !string_equals(*word, "--"); word++)
        arguments->json |= string_equals(*word, "--json");

    // It reads on past a mistake, as a report that is named further on must not stay as it was.
    bool only_operands = false;
    bool ok = true;
    Error later;
    while (*parser.next) {
        const char *word = *parser.next++;
        // The flags after a program's name are its own.
        only_operands |= arguments->command->bit == COMMAND_CAPTURE && arguments->operands.count;
        if (only_operands)
            *LIST_ADD(&arguments->arena, &arguments->operands) = word;
        else if (string_equals(word, "--"))
            only_operands = true;
        else if (word[0] != '-' || !word[1])
            read_word(arguments, word);
        else
            ok &= read_flag(&parser, word, ok ? error : &later);
        // What follows the name of a program is that program's.
        only_operands |= arguments->command->bit == COMMAND_WARM && arguments->operands.count > 0;
    }
    return ok && (arguments->help || arguments->version || check_all(&parser, error));
}
