#include "commands/bench/news.h"

#include <string.h>

typedef enum Kind { NEWS_NOTE, NEWS_RESULT, NEWS_ROW, NEWS_PROGRESS } Kind;

// Followed by two strings. The worker is a fork, so a struct's bytes mean the same on both sides.
typedef struct Item {
    Kind kind;
    size_t combination;
    union {
        struct {
            NoteLevel level;
            unsigned line;
            unsigned column;
        } note; // file, message
        struct {
            Phase phase;
            Status status;
            bool has_device;
            DeviceInfo device;
        } result; // findings, error as JSON
        struct {
            size_t step;
            Measurement measured;
        } row; // label, kernel
        struct {
            double done;
            bool ended;
        } progress;
    };
} Item;

static void add(Text *news, const Item *item, const char *first, const char *second)
{
    text_append(news, (const char *)item, sizeof *item);
    text_append(news, first, strlen(first) + 1);
    text_append(news, second, strlen(second) + 1);
}

void news_add_result(Text *news, const Bench *bench, const Combination *combination, Phase phase,
                     const Result *result)
{
    for (size_t i = 0; i < result->notes.list.count; i++) {
        const Note *note = &result->notes.list.items[i];
        add(news, &(Item){NEWS_NOTE, .note = {note->level, note->where.line, note->where.column}},
            note->where.file ? note->where.file : "", note->message);
    }
    Report findings = {.spec = bench->spec, .verbosity = VERBOSITY_QUIET};
    Text error = {0};
    if (result->status != STATUS_PASS) {
        phase = PHASE_SETTLED;
        report_findings(&findings, result);
        json_t *record = json_from_result(result, bench->spec->path);
        json_format(json_incref(json_object_get(record, "error")), &error);
        json_decref(record);
    }
    add(news,
        &(Item){NEWS_RESULT, (size_t)(combination - bench->combinations.items),
                .result = {phase, result->status, result->has_device, result->device}},
        text_string(&findings.text), text_string(&error));
    text_free(&findings.text);
    text_free(&error);
}

void news_add_row(Text *news, const Bench *bench, const Row *row)
{
    add(news,
        &(Item){NEWS_ROW, (size_t)(row->combination - bench->combinations.items),
                .row = {row->step, row->measured}},
        row->label, row->kernel);
}

void news_add_progress(Text *news, double done, bool ended)
{
    add(news, &(Item){NEWS_PROGRESS, .progress = {done, ended}}, "", "");
}

static void apply_result(Bench *bench, const Item *item, const char *findings, const char *error)
{
    Combination *combination = &bench->combinations.items[item->combination];
    combination->phase = item->result.phase;
    combination->status = item->result.status;
    combination->batch = bench->batches;
    if (item->result.has_device) {
        bench->has_device = true;
        bench->device = item->result.device;
    }
    if (combination->status != STATUS_PASS) {
        combination->findings = arena_string(&bench->arena, findings);
        json_decref(combination->error);
        combination->error = json_loads(error, 0, NULL);
        combination->rows.count = 0;
    }
}

static void apply(Bench *bench, const Item *item, const char *first, const char *second,
                  Notes *notes)
{
    Combination *combination = &bench->combinations.items[item->combination];
    switch (item->kind) {
    case NEWS_NOTE:
        notes_add(notes, item->note.level,
                  (Location){first[0] ? first : NULL, item->note.line, item->note.column}, "%s",
                  second);
        break;
    case NEWS_RESULT:
        apply_result(bench, item, first, second);
        break;
    case NEWS_ROW:
        *LIST_ADD(&bench->arena, &combination->rows) =
            (Row){combination, item->row.step, arena_string(&bench->arena, first),
                  arena_string(&bench->arena, second), .measured = item->row.measured};
        break;
    case NEWS_PROGRESS:
        bench->batch_progress = item->progress.done;
        bench->batches += item->progress.ended;
        break;
    }
}

void news_apply(Bench *bench, const Text *news, Notes *notes)
{
    for (size_t at = 0; at < news->length;) {
        Item item;
        memcpy(&item, news->bytes + at, sizeof item);
        const char *first = news->bytes + at + sizeof item;
        const char *second = first + strlen(first) + 1;
        at = (size_t)(second + strlen(second) + 1 - news->bytes);
        apply(bench, &item, first, second, notes);
    }
}
