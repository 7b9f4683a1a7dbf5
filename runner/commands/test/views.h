// The reports of a suite.
#ifndef PTXRUN_COMMANDS_TEST_VIEWS_H
#define PTXRUN_COMMANDS_TEST_VIEWS_H

#include "commands/test/state.h"

// The line of a case that has run, and its warnings.
void console_add_case(Report *report, const SuiteCase *test);
// What went wrong with a case that was interrupted, and the end of what it printed.
void console_add_interrupted(Report *report, const SuiteCase *test, const Outcome *outcome);
// The failures in full, what was updated, the devices and the counts.
void console_add_closing(Report *report, const Suite *suite);

// Whether a GitHub Actions runner reads the log.
bool github_is_watching(void);
// Breaks up whatever in `text` the runner would take for a command.
void github_disarm(Text *text);
// An annotation for each failure and warning, at its line.
void github_add_annotations(Text *out, const Suite *suite);

void junit_format(const Suite *suite, Text *out);

json_t *json_from_suite(const Suite *suite, Status status);

#endif
