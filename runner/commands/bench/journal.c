#include "commands/bench/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/file.h"
#include "base/outfile.h"
#include "compile/cache.h"
#include "plan/files.h"

enum { LARGEST_JOURNAL = 1 << 30 };

// Before each record. One of no bytes marks the end of a run that was finished.
typedef struct Frame {
    uint64_t size;
    uint64_t checksum;
} Frame;

typedef struct JournalEntry {
    const char *label;
    Status status;
    uint64_t digest;
    const char *body; // those three, and the result
    size_t size;
    size_t result_at;
} JournalEntry;

struct Journal {
    Arena arena;
    const Bench *bench;
    const char *path;
    int file;       // -1 where nothing can be written
    uint64_t basis; // the digest of what all combinations share
    Text contents;
    LIST(JournalEntry *) records; // the latest of each label, as found at the start
    Map by_label;
};

static uint64_t finish_digest(Text *text)
{
    uint64_t digest = digest_bytes(text_string(text), text->length);
    text_free(text);
    return digest;
}

// What tells journals apart, so that trying another flag does not spoil the first one's results.
static const char *journal_key(const Bench *bench, Arena *arena)
{
    const BenchOptions *options = bench->options;
    char *real = realpath(bench->spec->path, NULL);
    Text key = {0};
    text_printf(&key, "%s\n%s %s %s %u %a %d %d %d %d\n", real ? real : bench->spec->text,
                bench->device.id, bench->device.name, bench_mode(options), options->timing.samples,
                options->timing.max_time, options->run.check, options->run.no_check,
                options->run.strict, options->run.allow_host);
    free(real);
    for (size_t i = 0; i < options->run.defines.count; i++)
        text_printf(&key, "%s=%s\n", options->run.defines.items[i].name,
                    options->run.defines.items[i].value);
    return text_finish(&key, arena);
}

static uint64_t basis_of(const Bench *bench)
{
    const DeviceInfo *device = &bench->device;
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    Text text = {0};
    cache_key_add_file(&text, "/proc/self/exe");
    text_printf(&text, "%s %s %u %u %u\n%s", host, visible ? visible : "", device->arch,
                device->multiprocessors, device->driver_version, bench->spec->text);
    return finish_digest(&text);
}

// Data files count by their size and time, as they may be too large to read.
static uint64_t digest_of(const Journal *journal, const Combination *combination, Status status)
{
    Arena arena = {0};
    FileUses uses = {0};
    files_list(journal->bench->spec,
               &(RunOptions){combination->sweep->defines, .skip_outputs = true}, &arena, &uses);
    Text text = {0};
    text_printf(&text, "%" PRIx64 " %" PRIx64 "\n", journal->basis, combination->code_digest);
    if (status == STATUS_TIMEOUT) // with another limit it may pass
        text_printf(&text, "%a\n", journal->bench->options->run.timeout);
    for (size_t i = 0; i < uses.count; i++) {
        FileRole role = uses.items[i].role;
        if (role == ROLE_INPUT || role == ROLE_REFERENCE || role == ROLE_GOLDEN)
            cache_key_add_file(&text, uses.items[i].path);
    }
    arena_free(&arena);
    return finish_digest(&text);
}

static void add_framed(Text *out, const char *body, size_t size)
{
    Frame frame = {size, digest_bytes(body, size)};
    text_append(out, (const char *)&frame, sizeof frame);
    text_append(out, body, size);
}

static void enter_record(Journal *journal, const char *body, size_t size)
{
    Wire wire = {{(char *)body, size, size}, .arena = &journal->arena};
    JournalEntry record = {.body = body, .size = size};
    wire_string(&wire, &record.label);
    WIRE(&wire, record.status);
    WIRE(&wire, record.digest);
    record.result_at = wire.position;
    if (wire.is_short || !record.label)
        return;
    JournalEntry *kept = map_get(&journal->by_label, record.label);
    if (!kept) {
        kept = *LIST_ADD(&journal->arena, &journal->records) =
            ARENA_NEW(&journal->arena, JournalEntry);
        map_put(&journal->by_label, &journal->arena, record.label, kept);
    }
    *kept = record;
}

// Tells whether the last run was finished.
static bool read_records(Journal *journal)
{
    Error absent;
    file_read(journal->path, "journal", LARGEST_JOURNAL, &journal->contents, &absent);
    const char *at = text_string(&journal->contents);
    const char *end = at + journal->contents.length;
    bool is_finished = false;
    for (Frame frame; (size_t)(end - at) >= sizeof frame; at += frame.size) {
        memcpy(&frame, at, sizeof frame);
        at += sizeof frame;
        if (frame.size > (size_t)(end - at) || digest_bytes(at, frame.size) != frame.checksum)
            break;
        is_finished = frame.size == 0;
        enter_record(journal, at, frame.size);
    }
    return is_finished;
}

// Starts the file anew with just the records that count.
static bool rewrite(Journal *journal, Error *error)
{
    Text text = {0};
    for (size_t i = 0; i < journal->records.count; i++)
        add_framed(&text, journal->records.items[i]->body, journal->records.items[i]->size);
    bool ok = outfile_save(NULL, journal->path, text_string(&text), text.length, error);
    text_free(&text);
    journal->file = ok ? open(journal->path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    return ok && (journal->file >= 0 || UNAVAILABLE(error, NOWHERE, "cannot write '%s': %s",
                                                    journal->path, strerror(errno)));
}

static void note_unkept(const Journal *journal, const char *why)
{
    notes_add(journal->bench->options->notes, NOTE_INFO, NOWHERE,
              "results are not kept for --resume: %s", why);
}

Journal *journal_open(const Bench *bench)
{
    Journal *journal = memory_alloc(1, sizeof *journal);
    Arena *arena = &journal->arena;
    *journal = (Journal){.bench = bench, .file = -1, .basis = basis_of(bench)};
    journal->path = cache_entry_path(arena, "bench", journal_key(bench, arena));
    if (!journal->path) {
        note_unkept(journal, "neither XDG_CACHE_HOME nor HOME is set");
        return journal;
    }
    cache_remove_unused(path_folder(arena, journal->path));
    bool is_finished = read_records(journal);
    if (!bench->options->resume && is_finished)
        journal->records.count = 0;
    if (!bench->options->resume && journal->records.count > 0)
        notes_add(bench->options->notes, NOTE_INFO, NOWHERE,
                  "an earlier run was stopped after %zu combination%s; --resume goes on from there",
                  journal->records.count, plural(journal->records.count));
    Error error;
    if (!rewrite(journal, &error))
        note_unkept(journal, error.message);
    return journal;
}

// In one write, so that the records of two runs at once do not mix.
static void append(Journal *journal, const char *body, size_t size)
{
    Text text = {0};
    add_framed(&text, body, size);
    errno = ENOSPC; // for a short write
    if (journal->file >= 0 &&
        write(journal->file, text.bytes, text.length) != (ssize_t)text.length) {
        note_unkept(journal, strerror(errno));
        close(journal->file);
        journal->file = -1;
    }
    text_free(&text);
}

void journal_close(Journal *journal, bool is_finished)
{
    if (is_finished)
        append(journal, "", 0);
    if (journal->file >= 0)
        close(journal->file);
    text_free(&journal->contents);
    arena_free(&journal->arena);
    free(journal);
}

bool journal_has(const Journal *journal, const Combination *combination)
{
    return map_get(&journal->by_label, combination->sweep->label) != NULL;
}

bool journal_get(const Journal *journal, const Combination *combination, JobResult *result)
{
    const JournalEntry *record = map_get(&journal->by_label, combination->sweep->label);
    if (!record || !combination->code_digest ||
        record->digest != digest_of(journal, combination, record->status))
        return false;
    Wire wire = {{(char *)record->body, record->size, record->size},
                 &result->run.arena,
                 .position = record->result_at};
    wire_job_result(&wire, result);
    return !wire.is_short;
}

void journal_put(Journal *journal, const Combination *combination, JobResult *result)
{
    if (!combination->code_digest)
        return;
    Wire wire = {0};
    const char *label = combination->sweep->label;
    uint64_t digest = digest_of(journal, combination, result->run.status);
    wire_string(&wire, &label);
    WIRE(&wire, result->run.status);
    WIRE(&wire, digest);
    wire_job_result(&wire, result);
    append(journal, wire.bytes.bytes, wire.bytes.length);
    text_free(&wire.bytes);
}
