#include "run/result.h"

void result_free(Result *result)
{
    notes_free(&result->notes);
    text_free(&result->printed);
    text_free(&result->tables);
    faults_free(&result->fault_store);
    arena_free(&result->arena);
}

Location result_location(Result *result, Location where)
{
    if (where.file)
        where.file = arena_string(&result->arena, where.file);
    return where;
}
