// `ptxrun warm`
#include "commands/warm/warm.h"

#include <stdlib.h>

#include "cli/cli.h"

Status command_warm(const Arguments *arguments)
{
    if (arguments->device_name)
        setenv(DEVICE_VARIABLE, arguments->device_name, 1);
    if (arguments->operands.count == 0) {
        Note note = {NOTE_INFO, NOWHERE, "this shell has a context ready; `exit` leaves it"};
        cli_show_note((void *)arguments, &note);
    }
    int ending = 0;
    Error error;
    if (!warm_run(&arguments->operands, arguments->device, &ending, &error))
        return cli_fail(arguments, NULL, &error);
    return cli_end_like(ending);
}
