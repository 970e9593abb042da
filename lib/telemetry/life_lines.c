#include "telemetry/life_lines.h"

#include "base/memory.h"

#include <string.h>

const char *lyap_life_variable(const struct lyap_plant *plant,
                               const struct lyap_life_forecast *forecast)
{
    return forecast->end == LYAP_END_RANGE
               ? LYAP_CONTEXT(plant, plant->variable)[forecast->context].name
               : NULL;
}

static void open_life(struct lyap_writer *writer, const struct lyap_life *life)
{
    lyap_write_open(writer, "life", '{');
    lyap_write_real(writer, "expected", life ? lyap_life_memory(life)->forecast.expected : NAN);
    lyap_write_real(writer, "least", life ? lyap_life_memory(life)->forecast.least : NAN);
}

void lyap_write_life(struct lyap_writer *writer, const struct lyap_plant *plant,
                     const struct lyap_life *life)
{
    open_life(writer, life);
    if (life) {
        const struct lyap_life_memory *memory = lyap_life_memory(life);
        const struct lyap_life_forecast *forecast = &memory->forecast;
        lyap_write_real(writer, "most", forecast->most);
        lyap_write_flag(writer, "known", !isnan(forecast->expected));
        lyap_write_flag(writer, "short", lyap_life_is_short(life));
        lyap_write_text(writer, "end", lyap_life_end_name(forecast->end));
        lyap_write_text(writer, "variable", lyap_life_variable(plant, forecast));
        lyap_write_reals(writer, "pace", forecast->pace, lyap_plant_declared_contexts(plant));
        lyap_write_real(writer, "watched", memory->history.age);
    }
    lyap_write_close(writer, '}');
}

void lyap_write_life_briefly(struct lyap_writer *writer, const struct lyap_life *life)
{
    if (!life)
        return;
    open_life(writer, life);
    lyap_write_close(writer, '}');
}

struct lyap_life_text lyap_duration_text(double seconds)
{
    static const struct {
        double seconds;
        const char *name;
    } units[] = {{1, "s"}, {60, "min"}, {3600, "h"}, {86400, "days"}, {365.25 * 86400, "years"}};
    size_t u = 0;
    while (u + 1 < LYAP_COUNT(units) && seconds >= 2 * units[u + 1].seconds)
        u++;
    struct lyap_life_text result;
    double count = seconds / units[u].seconds;
    snprintf(result.text, sizeof result.text, "%.*f %s", u && count < 10, count, units[u].name);
    return result;
}

struct lyap_life_text lyap_life_text(double expected, double least, const char *end,
                                     const char *variable)
{
    struct lyap_life_text result = {"no end in sight"};
    char until[128] = "the setpoint can no longer be held";
    if (!isfinite(least))
        return result;
    if (!end)
        strcpy(until, "the loop can no longer be certified");
    else if (strcmp(end, lyap_life_end_name(LYAP_END_SETPOINT)) != 0)
        snprintf(until, sizeof until, "%.64s leaves its range", variable ? variable : "context");
    if (isfinite(expected))
        snprintf(result.text, sizeof result.text, "about %.32s, and at least %.32s, until %s",
                 lyap_duration_text(expected).text, lyap_duration_text(least).text, until);
    else
        snprintf(result.text, sizeof result.text, "no end expected, and at least %.32s until %s",
                 lyap_duration_text(least).text, until);
    return result;
}
