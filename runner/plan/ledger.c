#include "base/outfile.h"
#include "plan/files.h"

// The uses of one file. Only a golden file can be both written and used again.
typedef struct FileRecord {
    FileUse first;
    FileUse other; // the first that is not as a golden file; its path is NULL while there is none
    size_t count;
} FileRecord;

static const struct {
    const char *noun;
    const char *cure; // for the use that writes
} ROLES[] = {
    [ROLE_SPEC] = {"the spec", NULL},
    [ROLE_MODULE] = {"a module", NULL},
    [ROLE_SOURCE] = {"part of the code", NULL},
    [ROLE_INPUT] = {"an input", NULL},
    [ROLE_REFERENCE] = {"the reference of an expectation", NULL},
    [ROLE_GOLDEN] = {"a golden file", "give the golden file another name"},
    [ROLE_OUTPUT] = {"an [output]", "give the [output] another name, or choose another --out-dir"},
    [ROLE_SAVE] = {"a --save", "save to another file"},
    [ROLE_REPORT] = {"a report", "name another file"},
};

static bool refuse(const FileUse *writer, const FileUse *victim, Error *error)
{
    const char *who = writer->role == ROLE_GOLDEN   ? "--update"
                      : writer->role == ROLE_OUTPUT ? "[output]"
                      : writer->role == ROLE_SAVE   ? "--save"
                                                    : writer->user;
    error_set(error, STATUS_INVALID, writer->where, "%s", who);
    if (writer->user && writer->role != ROLE_REPORT)
        error_append(error, " in %s", writer->user);
    error_append(error, " would replace '%s', which is %s%s", writer->path,
                 victim->is_written ? "also written as " : "", ROLES[victim->role].noun);
    if (victim->user && victim->role != ROLE_SPEC)
        error_append(error, victim->role == ROLE_REPORT ? " by %s" : " of %s", victim->user);
    if (victim->where.line)
        error_append(error, " (%s:%u)", victim->where.file, victim->where.line);
    if (!string_equals(victim->path, writer->path))
        error_append(error, ", under the name '%s'", victim->path);
    bool is_one_line = victim->role == ROLE_OUTPUT && writer->where.file == victim->where.file &&
                       writer->where.line == victim->where.line;
    error_append(error, "; %s",
                 is_one_line ? "put the swept vars into its name, as in \"y_${n}.npy\""
                             : ROLES[writer->role].cure);
    return false;
}

bool ledger_add(FileLedger *ledger, const FileUse *use, Error *error)
{
    const char *identity = outfile_identity(&ledger->arena, use->path);
    FileRecord *record = identity ? map_get(&ledger->by_identity, identity) : NULL;
    if (record) {
        const FileUse *rival = use->role == ROLE_GOLDEN ? &record->other : &record->first;
        if (rival->path && use->is_written)
            return refuse(use, rival, error);
        if (rival->path && rival->is_written)
            return refuse(rival, use, error);
    } else {
        if (use->is_written && !outfile_check_writable(use->path, error))
            return error_locate(error, use->where);
        if (!identity)
            return true;
        record = ARENA_NEW(&ledger->arena, FileRecord);
        record->first = *use;
        map_put(&ledger->by_identity, &ledger->arena, identity, record);
    }
    if (use->role != ROLE_GOLDEN && !record->other.path)
        record->other = *use;
    record->count++;
    return true;
}

const FileUse *ledger_find(FileLedger *ledger, const char *path, size_t *count)
{
    Arena scratch = {0};
    const char *identity = outfile_identity(&scratch, path);
    const FileRecord *record = identity ? map_get(&ledger->by_identity, identity) : NULL;
    arena_free(&scratch);
    *count = record ? record->count : 0;
    return record ? &record->first : NULL;
}

void ledger_free(FileLedger *ledger)
{
    arena_free(&ledger->arena);
}
