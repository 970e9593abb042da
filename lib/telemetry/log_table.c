#include <lyap/log.h>

#include "base/memory.h"
#include "telemetry/export.h"

#include <math.h>
#include <stdlib.h>

struct log_collector {
    struct lyap_cell_sink sink;
    struct lyap_log_table table;
    struct lyap_pool *pool; /* of the texts */
    bool has_headings;
    size_t at, room; /* the column of the next cell; the rows that each column has room for */
};

static void add_cell(struct log_collector *collector, double number, const char *text)
{
    struct lyap_log_column *column = &collector->table.column[collector->at++];
    size_t row = collector->table.rows;
    column->numbers[row] = number;
    if (text && !column->texts)
        column->texts = lyap_alloc(collector->room, sizeof *column->texts);
    if (!column->texts)
        return;
    /* Verdicts and reasons come in long runs. */
    const char *above = row ? column->texts[row - 1] : NULL;
    column->texts[row] = !text                           ? NULL
                         : above && !strcmp(above, text) ? above
                                                         : lyap_pool_text(&collector->pool, text);
}

static void collect_number(struct lyap_cell_sink *sink, struct lyap_span digits)
{
    add_cell((struct log_collector *)sink, lyap_span_number(digits), NULL);
}

static void collect_text(struct lyap_cell_sink *sink, const char *text)
{
    struct log_collector *collector = (struct log_collector *)sink;
    struct lyap_log_table *table = &collector->table;
    if (collector->has_headings) {
        add_cell(collector, NAN, text);
        return;
    }
    table->column = lyap_grow(table->column, table->columns, sizeof *table->column);
    table->column[table->columns++] =
        (struct lyap_log_column){.name = lyap_pool_text(&collector->pool, text)};
}

static bool collect_row(struct lyap_cell_sink *sink)
{
    struct log_collector *collector = (struct log_collector *)sink;
    struct lyap_log_table *table = &collector->table;
    table->rows += collector->has_headings;
    collector->has_headings = true;
    collector->at = 0;
    if (table->rows < collector->room)
        return true;
    collector->room = 2 * table->rows + 1;
    for (size_t c = 0; c < table->columns; c++) {
        struct lyap_log_column *column = &table->column[c];
        column->numbers = lyap_resize(column->numbers, collector->room, sizeof *column->numbers);
        if (column->texts)
            column->texts = lyap_resize(column->texts, collector->room, sizeof *column->texts);
    }
    return true;
}

struct lyap_log_table *lyap_log_table_read(const char *const *paths, size_t count,
                                           const struct lyap_log_selection *selection,
                                           struct lyap_error *error)
{
    struct log_collector *collector = lyap_alloc(1, sizeof *collector);
    collector->sink = (struct lyap_cell_sink){collect_number, collect_text, collect_row};
    /* All are opened first, so that a log which rotates meanwhile is still read in order. */
    struct lyap_reader **readers = lyap_alloc(count, sizeof(struct lyap_reader *));
    size_t opened = 0;
    while (opened < count && (readers[opened] = lyap_reader_open(paths[opened], false, error)))
        opened++;
    bool failed = opened < count || lyap_export(readers, count, selection, &collector->sink, error);
    for (size_t i = 0; i < opened; i++) {
        collector->table.damages += lyap_reader_damages(readers[i]);
        lyap_reader_close(readers[i]);
    }
    free(readers);
    if (failed)
        lyap_log_table_free(&collector->table);
    return failed ? NULL : &collector->table;
}

void lyap_log_table_free(struct lyap_log_table *table)
{
    if (!table)
        return;
    struct log_collector *collector =
        (struct log_collector *)((char *)table - offsetof(struct log_collector, table));
    for (size_t c = 0; c < table->columns; c++) {
        free(table->column[c].numbers);
        free(table->column[c].texts);
    }
    free(table->column);
    lyap_pool_free(collector->pool);
    free(collector);
}
