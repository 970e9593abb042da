#include "lyapd/legacy.h"

#include "wire/writer.h"

#include <errno.h>
#include <jansson.h>
#include <string.h>
#include <unistd.h>

#define LEGACY_VERSION 1

static enum lyap_reason reason_named(const char *name)
{
    for (enum lyap_reason reason = LYAP_REASON_NONE + 1; name && reason < LYAP_REASONS; reason++)
        if (!strcmp(name, lyap_reason_name(reason)))
            return reason;
    return LYAP_REASON_CRASH;
}

struct legacy legacy_read(const char *path, const struct lyap_plant *plant)
{
    struct legacy legacy = {0};
    if (access(path, F_OK) && errno == ENOENT)
        return legacy;
    json_t *file = json_load_file(path, JSON_REJECT_DUPLICATES, NULL), *latch, *context;
    int version, is_running;
    const char *layout;
    legacy.latch = LYAP_REASON_CRASH;
    if (!json_unpack(file, "{s:i, s:b, s:o, s:s, s:o}", "version", &version, "running", &is_running,
                     "latch", &latch, "layout", &layout, "context", &context) &&
        version == LEGACY_VERSION) {
        if (!json_is_null(latch))
            legacy.latch = reason_named(json_string_value(latch));
        else if (!is_running)
            legacy.latch = LYAP_REASON_NONE;
        legacy.has_context = plant->contexts && !strcmp(layout, plant->layout.hex);
        for (size_t i = 0; i < plant->contexts; i++) {
            legacy.has_context &= json_is_number(json_array_get(context, i));
            legacy.context[i] = json_number_value(json_array_get(context, i));
        }
    }
    json_decref(file);
    return legacy;
}

size_t legacy_text(char *text, const struct legacy *legacy, const struct lyap_plant *plant,
                   bool is_running)
{
    struct lyap_writer writer = lyap_write_begin(text, LEGACY_ROOM);
    lyap_write_whole(&writer, "version", LEGACY_VERSION);
    lyap_write_flag(&writer, "running", is_running);
    lyap_write_text(&writer, "latch", lyap_reason_name(legacy->latch));
    lyap_write_text(&writer, "layout", plant->layout.hex);
    lyap_write_reals(&writer, "context", legacy->has_context ? legacy->context : NULL,
                     plant->contexts);
    return lyap_write_end(&writer);
}
