#include "lyapd/identity.h"

#include "base/memory.h"
#include "telemetry/disk.h"
#include "transport/instance.h"
#include "transport/local.h"

#include <stdlib.h>
#include <string.h>

#define CLAIM_FILE "machine.json"

static char *choice_of(const struct lyap_origin *origin)
{
    static const char *const keys[] = {"name=", "udp", "shm"};
    char *choice = lyap_format("%s", "");
    for (size_t i = 0; i < origin->count; i++)
        for (size_t k = 0; k < LYAP_COUNT(keys); k++) {
            if (strncmp(origin->overrides[i], keys[k], strlen(keys[k])) != 0)
                continue;
            char *longer = lyap_format("%s%s\n", choice, origin->overrides[i]);
            free(choice);
            choice = longer;
        }
    return choice;
}

int identity_open(struct identity *identity, const struct lyap_origin *origin,
                  const struct lyap_config *config, const char *listen, struct lyap_error *error)
{
    *identity = (struct identity){lyap_instance_channel(config, listen, error),
                                  lyap_instance_channel(config, config->udp_listen, error),
                                  lyap_instance_file(origin->path), choice_of(origin)};
    return identity->channel && identity->asked_channel ? 0 : -1;
}

void identity_close(struct identity *identity)
{
    free(identity->channel);
    free(identity->asked_channel);
    free(identity->file);
    free(identity->choice);
}

/* Paths need not be UTF-8, so a claim holds their hashes. */
static struct lyap_hash hash_of(const char *text)
{
    return lyap_hash_bytes(text, strlen(text));
}

static const char *name_of(const char *folder)
{
    return strrchr(folder, '/') + 1;
}

/* With no claim, a folder's name may still give its channel. */
static json_t *read_claim(const char *folder)
{
    char *path = lyap_format("%s/" CLAIM_FILE, folder);
    json_t *claim = json_load_file(path, 0, NULL);
    free(path);
    const char *at = strchr(name_of(folder), '@');
    return claim ? claim : json_pack("{s:s}", "channel", at ? at + 1 : name_of(folder));
}

static int write_json(const char *folder, const char *file, const json_t *value,
                      struct lyap_error *error)
{
    char *path = lyap_format("%s/%s", folder, file), *text = json_dumps(value, 0);
    int status = text ? lyap_file_replace(path, text, strlen(text), error)
                      : lyap_fail(error, "%s: nothing to write", path);
    free(text);
    free(path);
    return status;
}

static bool says(const json_t *claim, const char *key, const char *value)
{
    const char *text = json_string_value(json_object_get(claim, key));
    return text && !strcmp(text, value);
}

static struct state_file state_file_in(const char *folder, const struct lyap_plant *plant)
{
    char *path = lyap_format("%s/" STATE_FILE_FILE, folder);
    struct state_file saved = state_file_read(path, plant);
    free(path);
    return saved;
}

/* The same machine was started in the same way, or is the same plant on the same channel. */
static bool is_predecessor(const struct identity *identity, const char *folder,
                           const struct lyap_plant *plant)
{
    json_t *claim = read_claim(folder);
    bool has_file = says(claim, "file", hash_of(identity->file).hex);
    bool is_same = (has_file && says(claim, "choice", hash_of(identity->choice).hex)) ||
                   (says(claim, "channel", identity->channel) &&
                    (has_file || !state_file_in(folder, plant).is_of_other_plant));
    json_decref(claim);
    return is_same && !lyap_instance_is_running(name_of(folder));
}

/* The instance's own folder is not among them, as it is running. */
static struct lyap_folder find_predecessors(const struct identity *identity, const char *folder,
                                            const struct lyap_plant *plant)
{
    char *parent = lyap_path_beside(folder, ".");
    struct lyap_folder found = lyap_folder_list(parent, "");
    size_t count = 0;
    for (size_t i = 0; i < found.count; i++) {
        char *other = found.path[i];
        if (is_predecessor(identity, other, plant))
            found.path[count++] = other;
        else
            free(other);
    }
    found.count = count;
    free(parent);
    return found;
}

char *inheritance_take(const struct identity *identity, const char *folder,
                       const struct lyap_plant *plant, struct state_file *saved)
{
    struct lyap_folder predecessors = find_predecessors(identity, folder, plant);
    char *whose = NULL;
    for (size_t i = 0; i < predecessors.count && !saved->latch; i++) {
        saved->latch = state_file_in(predecessors.path[i], plant).latch;
        whose = saved->latch ? lyap_format("%s", name_of(predecessors.path[i])) : NULL;
    }
    lyap_folder_free(&predecessors);
    return whose;
}

static int keep_copy(const char *folder, const json_t *claim, const struct state_file *saved,
                     const struct lyap_plant *plant, struct lyap_error *error)
{
    char text[STATE_FILE_ROOM];
    size_t size = state_file_text(text, saved, plant, false);
    const char *file = json_string_value(json_object_get(claim, "file"));
    char *copy = lyap_format("%s+%.12s", folder, hash_of(file).hex);
    char *path = lyap_format("%s/" STATE_FILE_FILE, copy);
    int status = lyap_folder_make(copy, error) || lyap_file_replace(path, text, size, error) ||
                 write_json(copy, CLAIM_FILE, claim, error);
    free(path);
    free(copy);
    return status;
}

int inheritance_spare_namesake(const struct identity *identity, const char *folder,
                               const struct lyap_plant *plant, struct lyap_error *error)
{
    json_t *claim = read_claim(folder);
    struct state_file left = state_file_in(folder, plant);
    bool is_others = json_is_string(json_object_get(claim, "file")) &&
                     !says(claim, "file", hash_of(identity->file).hex) &&
                     (left.is_of_other_plant || !says(claim, "channel", identity->channel));
    /* On one channel, only its file will tell that machine from this one. */
    if (says(claim, "channel", identity->channel))
        json_object_del(claim, "channel");
    int status = is_others && left.latch ? keep_copy(folder, claim, &left, plant, error) : 0;
    json_decref(claim);
    return status;
}

int inheritance_claim(const struct identity *identity, const char *folder, struct lyap_error *error)
{
    json_t *claim = json_pack("{s:s, s:s, s:s}", "channel", identity->channel, "file",
                              hash_of(identity->file).hex, "choice", hash_of(identity->choice).hex);
    int status = write_json(folder, CLAIM_FILE, claim, error);
    json_decref(claim);
    return status;
}

/* Should this fail, the next run only takes on the latch once more. */
void inheritance_settle(const struct identity *identity, const char *folder,
                        const struct lyap_plant *plant)
{
    struct lyap_folder predecessors = find_predecessors(identity, folder, plant);
    json_t *none = json_object();
    for (size_t i = 0; i < predecessors.count; i++)
        write_json(predecessors.path[i], CLAIM_FILE, none, &(struct lyap_error){""});
    json_decref(none);
    lyap_folder_free(&predecessors);
}
