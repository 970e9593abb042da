#include "lyapd/identity.h"

#include "base/json.h"
#include "base/json_writer.h"
#include "base/memory.h"
#include "telemetry/disk.h"
#include "transport/instance.h"

#include <errno.h>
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

/* Returns 0 or an errno. */
static int take_name(struct identity *identity, const struct lyap_config *config, bool is_taken,
                     struct lyap_listener *control, struct lyap_error *error)
{
    free(identity->name);
    identity->name =
        lyap_instance_name(config, identity->listen + strlen("udp://"), is_taken, error);
    if (!identity->name)
        return EINVAL;
    return lyap_listener_open(control, identity->name, LYAP_CONTROL_SUFFIX, error);
}

int identity_open(struct identity *identity, const struct lyap_origin *origin,
                  const struct lyap_config *config, struct lyap_listener *control,
                  struct lyap_error *error)
{
    int cause = take_name(identity, config, false, control, error);
    if (cause == EWOULDBLOCK)
        cause = take_name(identity, config, true, control, error);
    if (cause)
        return -1;
    char *state = lyap_state_folder();
    identity->folder = lyap_format("%s/%s", state, identity->name);
    free(state);
    identity->channel = lyap_instance_channel(config, identity->listen + strlen("udp://"), error);
    identity->asked_channel = lyap_instance_channel(config, config->udp_listen, error);
    identity->file = lyap_instance_file(origin->path);
    identity->choice = choice_of(origin);
    return identity->channel && identity->asked_channel ? 0 : -1;
}

void identity_close(struct identity *identity)
{
    free(identity->name);
    free(identity->folder);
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

/* What is NULL is not claimed. */
static int write_claim(const char *folder, const char *channel, const char *file,
                       const char *choice, struct lyap_error *error)
{
    struct lyap_writer writer = LYAP_GROWING_WRITER;
    lyap_write_open(&writer, NULL, '{');
    lyap_write_text(&writer, "channel", channel);
    lyap_write_text(&writer, "file", file);
    lyap_write_text(&writer, "choice", choice);
    size_t size = lyap_write_end(&writer);
    char *path = lyap_format("%s/" CLAIM_FILE, folder);
    int status = lyap_file_replace(path, writer.start, size, error);
    free(path);
    free(writer.start);
    return status;
}

/* The same machine was started in the same way, or is the same plant on the same channel. */
static bool is_predecessor(const struct identity *identity, const char *folder,
                           const struct lyap_plant *plant)
{
    json_t *claim = read_claim(folder);
    bool has_file = lyap_json_says(claim, "file", hash_of(identity->file).hex);
    bool is_same = (has_file && lyap_json_says(claim, "choice", hash_of(identity->choice).hex)) ||
                   (lyap_json_says(claim, "channel", identity->channel) &&
                    (has_file || !state_file_read(folder, plant).is_of_other_plant));
    json_decref(claim);
    return is_same && !lyap_instance_is_running(name_of(folder));
}

/* The instance's own folder is among them, but is no predecessor, as it is running. */
static struct lyap_folder list_state_folders(void)
{
    char *parent = lyap_state_folder();
    struct lyap_folder folders = lyap_folder_list(parent, "");
    free(parent);
    return folders;
}

char *identity_inherit_latch(const struct identity *identity, const struct lyap_plant *plant,
                             struct state_file *saved)
{
    struct lyap_folder others = list_state_folders();
    char *whose = NULL;
    for (size_t i = 0; i < others.count && !saved->latch; i++) {
        if (is_predecessor(identity, others.path[i], plant))
            saved->latch = state_file_read(others.path[i], plant).latch;
        whose = saved->latch ? lyap_format("%s", name_of(others.path[i])) : NULL;
    }
    lyap_folder_free(&others);
    return whose;
}

/* If another machine of this name left a latch in the folder, keeps a copy for its return. */
static int copy_foreign_latch(const struct identity *identity, const struct lyap_plant *plant,
                              struct lyap_error *error)
{
    json_t *claim = read_claim(identity->folder);
    const char *file = lyap_json_text(claim, "file");
    bool has_channel = lyap_json_says(claim, "channel", identity->channel);
    struct state_file left = state_file_read(identity->folder, plant);
    int status = 0;
    if (left.latch && file && strcmp(file, hash_of(identity->file).hex) != 0 &&
        (left.is_of_other_plant || !has_channel)) {
        char *copy = lyap_format("%s+%.12s", identity->folder, hash_of(file).hex);
        /* On one channel, only its file will tell that machine from this one. */
        status = lyap_folder_make(copy, error) || state_file_write(copy, &left, error) ||
                 write_claim(copy, has_channel ? NULL : lyap_json_text(claim, "channel"), file,
                             lyap_json_text(claim, "choice"), error);
        free(copy);
    }
    json_decref(claim);
    return status;
}

int identity_claim_folder(const struct identity *identity, const struct lyap_plant *plant,
                          const struct state_file *saved, struct lyap_error *error)
{
    if (copy_foreign_latch(identity, plant, error) ||
        write_claim(identity->folder, identity->channel, hash_of(identity->file).hex,
                    hash_of(identity->choice).hex, error) ||
        state_file_write(identity->folder, saved, error))
        return -1;
    /* Should this fail, the next run only takes on the latch once more. */
    struct lyap_folder others = list_state_folders();
    for (size_t i = 0; i < others.count; i++)
        if (is_predecessor(identity, others.path[i], plant))
            write_claim(others.path[i], NULL, NULL, NULL, &(struct lyap_error){""});
    lyap_folder_free(&others);
    return 0;
}
