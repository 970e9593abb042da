#include "lyapd/life_file.h"

#include "base/json.h"

static const char *const mean_keys[LYAP_WEAR_MEANS] = {"level", "exposure", "declared", "observed"};

static bool read_numbers(const json_t *array, size_t count, double *values)
{
    bool is_whole = json_array_size(array) == count;
    for (size_t i = 0; i < count; i++) {
        values[i] = lyap_real_or_nan(json_array_get(array, i));
        is_whole &= isfinite(values[i]);
    }
    return is_whole;
}

static bool read_blocks(const json_t *blocks, size_t contexts, struct lyap_wear_history *history)
{
    history->count = json_array_size(blocks) - 1;
    bool is_whole = history->count < LYAP_WEAR_BLOCKS;
    for (size_t b = 0; is_whole && b <= history->count; b++) {
        const json_t *stored = json_array_get(blocks, b);
        struct lyap_wear_block *block = &history->block[b];
        block->seconds = lyap_real_or_nan(json_object_get(stored, "seconds"));
        is_whole = block->seconds >= 0;
        for (size_t m = 0; m < LYAP_WEAR_MEANS; m++)
            is_whole &=
                read_numbers(json_object_get(stored, mean_keys[m]), contexts, block->mean[m]);
    }
    return is_whole;
}

static bool read_history(const json_t *life, size_t contexts, struct lyap_wear_history *history)
{
    history->age = lyap_real_or_nan(json_object_get(life, "watched"));
    history->block_seconds = lyap_real_or_nan(json_object_get(life, "block_seconds"));
    bool is_whole = history->age >= 0 && history->block_seconds > 0 &&
                    read_numbers(json_object_get(life, "exposure"), contexts, history->exposure) &&
                    read_numbers(json_object_get(life, "level"), contexts, history->level);
    for (size_t j = 0; j < contexts; j++) {
        double prior[2];
        is_whole &= read_numbers(json_array_get(json_object_get(life, "prior"), j), 2, prior) &&
                    prior[1] > 0;
        history->prior[j] = (struct lyap_gaussian){prior[0], prior[1]};
    }
    for (size_t p = 0; p < LYAP_RATE_PROBES; p++)
        is_whole &= read_numbers(json_array_get(json_object_get(life, "probes"), p), contexts,
                                 history->probe[p]);
    return is_whole && read_blocks(json_object_get(life, "blocks"), contexts, history);
}

static double read_seconds(const json_t *forecast, const char *key)
{
    double seconds = lyap_real_or_nan(json_object_get(forecast, key));
    return !forecast ? NAN : seconds >= 0 ? seconds : INFINITY;
}

static void read_forecast(const json_t *stored, size_t contexts,
                          struct lyap_life_forecast *forecast)
{
    forecast->expected = read_seconds(stored, "expected");
    forecast->least = read_seconds(stored, "least");
    forecast->most = read_seconds(stored, "most");
    for (enum lyap_life_end end = LYAP_END_NONE + 1; end < LYAP_ENDS; end++)
        if (lyap_json_says(stored, "end", lyap_life_end_name(end)))
            forecast->end = end;
    size_t context = (size_t)json_integer_value(json_object_get(stored, "context"));
    forecast->context = context < contexts ? context : 0;
    read_numbers(json_object_get(stored, "pace"), contexts, forecast->pace);
}

void life_file_read(const json_t *file, size_t contexts, struct lyap_life_memory *memory)
{
    const json_t *life = json_object_get(file, "life");
    if (read_history(life, contexts, &memory->history))
        read_forecast(json_object_get(life, "forecast"), contexts, &memory->forecast);
    else
        *memory = (struct lyap_life_memory){0};
}

static void write_history(struct lyap_writer *writer, size_t contexts,
                          const struct lyap_wear_history *history)
{
    lyap_write_real(writer, "watched", history->age);
    lyap_write_real(writer, "block_seconds", history->block_seconds);
    lyap_write_reals(writer, "exposure", history->exposure, contexts);
    lyap_write_reals(writer, "level", history->level, contexts);
    lyap_write_open(writer, "prior", '[');
    for (size_t j = 0; j < contexts; j++)
        lyap_write_reals(writer, NULL, (double[]){history->prior[j].mean, history->prior[j].sigma},
                         2);
    lyap_write_close(writer, ']');
    lyap_write_open(writer, "probes", '[');
    for (size_t p = 0; p < LYAP_RATE_PROBES; p++)
        lyap_write_reals(writer, NULL, history->probe[p], contexts);
    lyap_write_close(writer, ']');
    lyap_write_open(writer, "blocks", '[');
    for (size_t b = 0; b <= history->count; b++) {
        lyap_write_open(writer, NULL, '{');
        lyap_write_real(writer, "seconds", history->block[b].seconds);
        for (size_t m = 0; m < LYAP_WEAR_MEANS; m++)
            lyap_write_reals(writer, mean_keys[m], history->block[b].mean[m], contexts);
        lyap_write_close(writer, '}');
    }
    lyap_write_close(writer, ']');
}

void life_file_write(struct lyap_writer *writer, size_t contexts,
                     const struct lyap_life_memory *memory)
{
    const struct lyap_life_forecast *forecast = &memory->forecast;
    if (memory->history.block_seconds == 0)
        return;
    lyap_write_open(writer, "life", '{');
    write_history(writer, contexts, &memory->history);
    if (!isnan(forecast->expected)) {
        lyap_write_open(writer, "forecast", '{');
        lyap_write_real(writer, "expected", forecast->expected);
        lyap_write_real(writer, "least", forecast->least);
        lyap_write_real(writer, "most", forecast->most);
        lyap_write_text(writer, "end", lyap_life_end_name(forecast->end));
        lyap_write_whole(writer, "context", forecast->context);
        lyap_write_reals(writer, "pace", forecast->pace, contexts);
        lyap_write_close(writer, '}');
    }
    lyap_write_close(writer, '}');
}
