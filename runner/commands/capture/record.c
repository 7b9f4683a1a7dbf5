#include "commands/capture/record.h"

#include <inttypes.h>
#include <string.h>

#include "module/names.h"

enum { LONGEST_FOLDER_NAME = 60 };

// clang-format off
const CaptureStateWords CAPTURE_STATES[] = {
    [CAPTURE_LISTED]     = {"listed",     "listed",                  NULL},
    [CAPTURE_SAME]       = {"same",       "replayed exactly",        "Its replay gave the program's results"},
    [CAPTURE_VARIES]     = {"varies",     "varying from run to run", "Its replays gave the program's results, but for what varies from run to run"},
    [CAPTURE_FLAGGED]    = {"flagged",    "stopped by the checks",   "Its replay gave the program's results, but the checks stop it"},
    [CAPTURE_DIFFERS]    = {"differs",    "not replaying",           "Its replay did not give the program's results, so this spec fails"},
    [CAPTURE_FAULTED]    = {"faulted",    "faulted",                 "It failed in the program"},
    [CAPTURE_UNFINISHED] = {"unfinished", "did not end",             "It was not seen to end, so nothing is expected of it"},
    [CAPTURE_UNVERIFIED] = {"unverified", "not replayed",            "It has not been replayed"},
    [CAPTURE_REFUSED]    = {"refused",    "not captured",            NULL},
};
// clang-format on

void record_set_state(CaptureRecord *record, CaptureState state, const char *reason)
{
    record->state = state;
    record->reason =
        reason ? arena_slice(&record->dump.arena, reason, strcspn(reason, "\n")) : NULL;
}

bool record_write(CaptureRecord *record, BlobStore *store, WrittenSpec *spec, Error *error)
{
    SpecStyle style = record->style;
    style.remark = arena_printf(&spec->arena, "%s%s%s.", CAPTURE_STATES[record->state].remark,
                                record->reason ? ": " : "", record->reason ? record->reason : "");
    bool is_written = spec_write_dump(&record->dump, style, store, spec, error);
    record->needs_gpu = spec->needs_gpu;
    return is_written;
}

// "0007-softmax", for at::native::softmax<float>.
static const char *folder_name(const CaptureRecord *record, Arena *arena)
{
    const char *name = name_without_scopes(record->kernel);
    char *word = arena_slice(arena, name, MIN_OF(strcspn(name, "<("), LONGEST_FOLDER_NAME));
    for (char *c = word; *c; c++)
        *c = (char)(is_word_char(*c) ? *c : '_');
    return arena_printf(arena, "%04" PRIu64 "-%s%s", record->ordinal,
                        record->is_graph ? "graph-" : "", word);
}

bool record_publish(CaptureRecord *record, BlobStore *store, Error *error)
{
    WrittenSpec spec = {0};
    bool ok = record_write(record, store, &spec, error) &&
              store_publish(store, folder_name(record, &spec.arena), &spec.files, &spec.text,
                            &record->folder, error);
    written_spec_free(&spec);
    return ok;
}
