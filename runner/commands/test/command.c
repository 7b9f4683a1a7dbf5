// The command that runs one case again.
#include <string.h>

#include "commands/test/state.h"
#include "plan/shell.h"

void case_format_rerun(const SuiteCase *test, const SuiteOptions *options, Text *out)
{
    Arena arena = {0};
    const char *path = test->path;
    shell_add_word(out, options->program);
    // Only a suite reads [sweep], or refuses a skip.
    if (test->unreadable || test->outcome.skip_refused)
        shell_add_word(out, "test");
    bool is_ambiguous = path[0] == '-' || !strpbrk(path, "./");
    shell_add_word(out, is_ambiguous ? arena_printf(&arena, "./%s", path) : path);
    shell_add_defines(out, &test->defines);
    shell_add_flag(out, "--device",
                   test->outcome.device ? test->outcome.device : options->device_name);
    shell_add_flag(out, "--out-dir", options->run.out_dir);
    if (test->outcome.status == STATUS_TIMEOUT)
        shell_add_flag(out, "--timeout", real_format(test->timeout).text);
    if (options->run.check)
        shell_add_word(out, "--check");
    if (options->run.no_check)
        shell_add_word(out, "--no-check");
    if (options->run.allow_host)
        shell_add_word(out, "--allow-host");
    if (options->run.strict)
        shell_add_word(out, "--strict");
    if (test->outcome.skip_refused)
        shell_add_word(out, "--no-skip");
    arena_free(&arena);
}
