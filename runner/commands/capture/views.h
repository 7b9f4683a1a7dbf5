// What came of a capture, for people and as JSON.
#ifndef PTXRUN_COMMANDS_CAPTURE_VIEWS_H
#define PTXRUN_COMMANDS_CAPTURE_VIEWS_H

#include "commands/capture/capture.h"
#include "report/json.h"
#include "report/text.h"

// The table of --list.
void capture_list(Report *report, const Capture *capture);
// A line for each launch, and the counts.
void capture_summarize(Report *report, const Capture *capture);
void capture_put_json(json_t *record, const Capture *capture);

#endif
