#include "worker/job.h"

#include <assert.h>

static void wire_location(Wire *wire, Location *where)
{
    wire_string(wire, &where->file);
    WIRE(wire, where->line);
    WIRE(wire, where->column);
}

static void wire_assignments(Wire *wire, Assignments *assignments)
{
    WIRE_EACH (wire, assignment, *assignments) {
        wire_string(wire, &assignment->name);
        wire_string(wire, &assignment->value);
    }
}

// The struct goes whole, and then what each of its pointers points at.
void wire_job(Wire *wire, Job *job)
{
    WIRE(wire, *job);
    RunOptions *run = &job->run;
    wire_assignments(wire, &run->defines);
    wire_strings(wire, &run->prints);
    wire_assignments(wire, &run->saves);
    wire_string(wire, &run->out_dir);
    wire_strings(wire, &run->update_roots);
    wire_strings(wire, &run->settled_goldens);
    if (wire->arena) {
        job->spec = NULL;
        run->echo = NULL;
        run->programs = NULL;
    }
}

static void wire_error(Wire *wire, Error *error)
{
    Status status = error->status;
    Location where = error_location(error);
    const char *message = error->message;
    WIRE(wire, status);
    wire_location(wire, &where);
    wire_string(wire, &message);
    if (wire->arena)
        error_set(error, status, where, "%s", message ? message : "");
}

static void wire_verdict(Wire *wire, Verdict *verdict)
{
    wire_string(wire, &verdict->subject);
    wire_location(wire, &verdict->where);
    WIRE(wire, verdict->passed);
    wire_string(wire, &verdict->message);
    WIRE(wire, verdict->compared);
    WIRE(wire, verdict->different);
    WIRE(wire, verdict->largest_error);
    WIRE_EACH (wire, difference, verdict->differences) {
        WIRE(wire, difference->index);
        wire_string(wire, &difference->element);
        wire_string(wire, &difference->got);
        wire_string(wire, &difference->want);
    }
}

static void wire_fault_string(void *wire, const char **string)
{
    wire_string(wire, string);
}

static void wire_result(Wire *wire, Result *result)
{
    WIRE(wire, result->status);
    if (result->status != STATUS_PASS)
        wire_error(wire, &result->error);
    WIRE(wire, result->has_device);
    WIRE(wire, result->device);
    WIRE(wire, result->device_lost);
    WIRE(wire, result->checked);
    WIRE(wire, result->coverage);
    WIRE(wire, result->fault_unplaced);
    WIRE(wire, result->read_stdin);
    WIRE_EACH (wire, note, result->notes.list) {
        WIRE(wire, note->level);
        wire_location(wire, &note->where);
        wire_string(wire, &note->message);
    }
    wire_text(wire, &result->printed);
    wire_text(wire, &result->tables);
    WIRE_EACH (wire, verdict, result->verdicts)
        wire_verdict(wire, verdict);
    WIRE_EACH (wire, fault, result->faults) {
        wire_location(wire, &fault->where);
        WIRE(wire, fault->expected);
        WIRE(wire, fault->fault);
        fault_visit_strings(&fault->fault, wire_fault_string, wire);
    }
    WIRE_EACH (wire, path, result->written)
        wire_string(wire, path);
    WIRE_EACH (wire, path, result->updated)
        wire_string(wire, path);
    WIRE(wire, result->launches);
    WIRE(wire, result->launch_seconds);
    WIRE(wire, result->seconds);
}

void wire_job_result(Wire *wire, JobResult *result)
{
    assert(!wire->arena || wire->arena == &result->run.arena);
    WIRE(wire, result->number);
    wire_result(wire, &result->run);
    WIRE(wire, result->is_interrupted);
    WIRE(wire, result->is_interim);
    WIRE(wire, result->ends_worker);
    WIRE(wire, result->code_digest);
    WIRE(wire, result->gpu_count);
    WIRE(wire, result->timings);
    WIRE_EACH (wire, measured, result->timings.launches) {
        WIRE(wire, *measured);
        wire_string(wire, &measured->label);
        wire_string(wire, &measured->kernel);
        wire_string(wire, &measured->arguments);
    }
}

void job_fail(const Job *job, const Error *error, JobResult *result)
{
    result->run.status = error->status;
    result->run.error = *error;
    error_locate(&result->run.error, (Location){.file = job->spec ? job->spec->path : NULL});
}
