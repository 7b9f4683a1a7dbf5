// Tables of numbers in text, as people and spreadsheets save them.
#ifndef PTXRUN_DATA_CSV_H
#define PTXRUN_DATA_CSV_H

#include "value/type.h"

typedef struct CsvRequest {
    const char *path; // for messages
    const Type *element;
    char decimal_mark; // '.' or ','; '\0' finds it out
    uint64_t expected; // how many numbers were declared, or 0; settles an ambiguity at most
} CsvRequest;

typedef struct CsvTable {
    uint64_t rows;
    uint64_t columns;
    const char *remark; // what may explain a count other than the declared one; or NULL
    void *elements; // the numbers row by row, in the leaves of whole elements; the caller frees it
} CsvTable;

// `text` is a string from encoding_decode.
bool csv_read_table(const CsvRequest *request, const char *text, CsvTable *table, Error *error);

#endif
