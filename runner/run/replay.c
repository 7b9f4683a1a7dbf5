#include "run/replay.h"

#include "cpu/cpu.h"

bool replay_open(Replay *replay, const Session *first, bool checks, Error *error)
{
    *replay = (Replay){.session = {.plan = first->plan, .result = &replay->result},
                       .result.checked = checks,
                       .device = cpu_open(error)};
    Plan *plan = &replay->session.plan;
    plan->arena = (Arena){0};
    plan->settings.check = checks;
    plan->settings.notes = NULL;
    Device *device = replay->device;
    return device && device->ops->configure(device, &plan->settings, error) &&
           storage_open(&replay->session.storage, plan, device, error);
}

bool replay_run(Replay *replay, const LaunchHook *hook, Error *error)
{
    if (session_replay(&replay->session, hook))
        return true;
    *error = replay->result.error;
    return false;
}

void replay_close(Replay *replay)
{
    storage_close(&replay->session.storage);
    if (replay->device)
        replay->device->ops->close(replay->device);
    arena_free(&replay->session.plan.arena);
    result_free(&replay->result);
}
