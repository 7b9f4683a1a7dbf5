#include "run/last_writer.h"

#include <string.h>

#include "plan/host.h"
#include "run/replay.h"
#include "run/steps.h"

typedef struct Searching {
    WriterSearch *search;
    Replay replay;
    LaunchNumbering numbering;
    const Step *host; // the step just before, if it is a [host] that may write the array
    bool has_arrived;
} Searching;

static void note_writer(Searching *searching, const Step *step)
{
    WriterSearch *search = searching->search;
    search->writer = step;
    text_truncate(&search->round, 0);
    describe_round(&searching->replay.session, step, &search->round);
}

static bool watch_launch(void *context, const ReadyLaunch *ready, const LaunchOutput *output,
                         Error *error)
{
    Searching *searching = context;
    WriterSearch *search = searching->search;
    Device *device = searching->replay.device;
    LaunchOutput watched = *output;
    watched.store = &search->watch;
    search->watch.launch = launch_numbering_next(&searching->numbering, ready->step);
    bool ok = device->ops->launch(device, ready->launch, &watched, error);
    if (search->watch.stores > 0) {
        note_writer(searching, &searching->replay.session.plan.steps.items[ready->step]);
        search->launch = search->watch.launch;
        search->stores = search->watch.stores;
    }
    return ok;
}

// Also tells whether a [host] has just changed them. A replay leaves out one that feeds no launch.
static bool read_bytes(Searching *searching, Error *error)
{
    WriterSearch *search = searching->search;
    Device *device = searching->replay.device;
    uint8_t before[LARGEST_COMPARED];
    memcpy(before, search->bytes, sizeof before);
    if (!device->ops->read(device, search->bytes, search->watch.address,
                           MIN_OF(search->size, LARGEST_COMPARED), error))
        return false;
    const Step *host = searching->host;
    if (host &&
        (host->host->is_for_checks_only || memcmp(before, search->bytes, sizeof before) != 0))
        note_writer(searching, host);
    searching->host = NULL;
    return true;
}

static bool may_write(const HostStep *host, const Variable *variable)
{
    for (size_t i = 0; i < host->buffers.count; i++) {
        if (host->buffers.items[i].variable == variable && host->buffers.items[i].may_write)
            return true;
    }
    return false;
}

static bool before_step(void *context, const Step *step, Error *error)
{
    Searching *searching = context;
    const WriterSearch *search = searching->search;
    if (!read_bytes(searching, error))
        return false;
    const uint64_t *counters = searching->replay.session.storage.counters;
    searching->has_arrived = step == search->until && memcmp(counters, search->counters,
                                                             step->depth * sizeof *counters) == 0;
    if (searching->has_arrived)
        return FAIL(error, STATUS_FAIL, NOWHERE, "the replay has gone far enough");
    if (step->kind == SECTION_SET && step->set.target == search->variable)
        note_writer(searching, step);
    if (step->kind == SECTION_HOST && may_write(step->host, search->variable))
        searching->host = step;
    return true;
}

bool writer_search_run(WriterSearch *search, const Session *session, Error *error)
{
    Searching searching = {.search = search};
    Replay *replay = &searching.replay;
    // Without checks, a kernel stops at a fault that the first run has survived.
    bool ok = replay_open(replay, session, session->plan.settings.check, error);
    if (ok) {
        searching.numbering = launch_numbering_start(&session->plan, &replay->session.plan.arena);
        search->watch = (StoreWatch){
            replay->session.storage.addresses[search->variable->array.index] + search->offset,
            search->size, .follows_non_finite = search->follows_non_finite};
        ok = replay_run(replay, &(LaunchHook){watch_launch, &searching, before_step}, error);
        if (!search->until && (ok || error->status == STATUS_FAULT))
            ok = read_bytes(&searching, error);
        else if (ok)
            ok = FAIL(error, STATUS_FAIL, NOWHERE, "it took other steps than the first run");
    }
    replay_close(replay);
    return ok || searching.has_arrived;
}

void writer_search_free(WriterSearch *search)
{
    store_watch_free(&search->watch);
    text_free(&search->round);
}
