// --help and --version.
#include "cli/flags.h"
#include "cli/version.h"
#include "report/json.h"

enum { COMMAND_WIDTH = 37, FLAG_WIDTH = 30 };

// Pads the line that began at `start`, and ends it with `help`.
static void add_help(Text *out, size_t start, int width, const char *help)
{
    text_printf(out, "%*s%s\n", MAX_OF(width - (int)(out->length - start), 2), "", help);
}

static void add_command(Text *out, const Command *command)
{
    size_t start = out->length;
    text_printf(out, "  ptxrun %s%s%s", command->name ? command->name : "",
                command->name ? " " : "", command->operands);
    add_help(out, start, COMMAND_WIDTH, command->help);
}

static void add_flag(Text *out, const Flag *flag)
{
    size_t start = out->length;
    if (flag->letter)
        text_printf(out, "  -%c, --%s", flag->letter, flag->name);
    else
        text_printf(out, "      --%s", flag->name);
    if (flag->value)
        text_printf(out, " %s", flag->value);
    add_help(out, start, FLAG_WIDTH, flag->help);
}

static bool is_common(const Flag *flag)
{
    return (flag->commands & COMMAND_RUN) && flag->commands != COMMAND_RUN;
}

static void add_own_flags(Text *out, const Command *command)
{
    bool titled = false;
    for (const Flag *flag = FLAGS; flag < FLAGS + FLAG_COUNT; flag++) {
        if (!(flag->commands & command->bit) || is_common(flag))
            continue;
        if (!titled)
            text_printf(out, "\nFlags of %s:\n", command->name ? command->name : "a plain run");
        titled = true;
        add_flag(out, flag);
    }
}

static void add_usage(Text *out, const Command *first, size_t count)
{
    unsigned bits = 0;
    text_add(out, "Usage:\n");
    for (size_t i = 0; i < count; i++) {
        add_command(out, &first[i]);
        bits |= first[i].bit;
    }
    for (size_t i = 0; i < count; i++)
        add_own_flags(out, &first[i]);
    text_add(out, "\nCommon flags:\n");
    for (const Flag *flag = FLAGS; flag < FLAGS + FLAG_COUNT; flag++) {
        if ((flag->commands & bits) && is_common(flag))
            add_flag(out, flag);
    }
    text_add(out, "\nExit status: 0 pass, 1 fail, 2 invalid, 3 fault, 4 unavailable, 77 skip, "
                  "124 timeout.\nThe manual: man ptxrun\n");
}

Status command_help(const Arguments *arguments)
{
    Report report = {0};
    if (!arguments->help) {
        text_add(&report.text, "ptxrun " PTXRUN_VERSION "\n");
    } else if (arguments->command->name) {
        add_usage(&report.text, arguments->command, 1);
    } else {
        text_add(&report.text, "Runs CUDA kernels from an INI spec, on a GPU or on the CPU.\n\n");
        add_usage(&report.text, COMMANDS, COMMAND_COUNT);
    }

    Error error;
    if (!arguments->json)
        return report_to_stdout(&report, &error) ? STATUS_PASS : cli_complain(arguments, &error);
    json_t *record = json_record(STATUS_PASS, NULL, NULL);
    json_put(record, "stdout", json_from_text(text_string(&report.text)));
    json_put(record, "version", json_string(PTXRUN_VERSION));
    text_free(&report.text);
    return json_print(record, &error) ? STATUS_PASS : cli_complain(arguments, &error);
}
