// The plan that --dry-run shows.
#include <string.h>

#include "report/text.h"

enum { BYTES_A_ROW = 16 };

// A value that the spec spreads over several lines, on one.
static void add_joined(Report *report, const char *written)
{
    Text joined = {0};
    while (*written) {
        size_t length = strcspn(written, "\n");
        text_append(&joined, written, length);
        written += length + strspn(written + length, "\n\t ");
        text_add(&joined, *written ? " " : "");
    }
    report_add(report, text_string(&joined));
    text_free(&joined);
}

static void add_param(Report *report, size_t index, const PlannedParam *param, int indent)
{
    Text *out = &report->text;
    text_printf(out, "%*s  param %zu  %-9s at %-4u ", indent, "", index + 1, param->declared,
                param->offset);
    add_joined(report, param->written);
    text_add(out, " =");
    if (!param->bytes)
        text_printf(out, " %u bytes that the device decides", param->size);
    for (uint32_t i = 0; param->bytes && i < param->size; i++) {
        if (param->size > BYTES_A_ROW && i % BYTES_A_ROW == 0)
            text_printf(out, "\n%*s   ", indent, "");
        text_printf(out, " %02x", param->bytes[i]);
    }
    text_add_char(out, '\n');
}

void report_plan(Report *report, const Result *result)
{
    for (size_t i = 0; i < result->plan.count; i++) {
        const PlannedItem *item = &result->plan.items[i];
        int indent = 2 * (int)item->depth;
        bool has_name = item->name && *item->name;
        bool has_detail = item->detail && *item->detail;
        text_printf(&report->text, "%*s%s%s", indent, "", item->kind, has_name ? " " : "");
        report_add(report, has_name ? item->name : "");
        text_add(&report->text, has_detail ? ": " : "");
        add_joined(report, has_detail ? item->detail : "");
        text_add_char(&report->text, '\n');
        for (size_t p = 0; p < item->params.count; p++)
            add_param(report, p, &item->params.items[p], indent);
    }
}
