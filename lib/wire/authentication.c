#include "wire/authentication.h"

#include "base/file.h"

#include <ctype.h>
#include <endian.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define TAG_SIZE 16
#define SHORTEST_KEY 32
#define LONGEST_KEY 4096
#define FROM_SERVER (UINT64_C(1) << 63) /* in the count, so that nothing can be reflected */

struct trailer {
    uint64_t server, client, count;
};

_Static_assert(sizeof(struct trailer) + TAG_SIZE == LYAP_SEAL_SIZE, "the seal has no padding");

static int read_key(unsigned char *key, const char *path, struct lyap_error *error)
{
    struct stat status;
    if (!stat(path, &status) && status.st_mode & S_IRWXO)
        return lyap_fail(error, "%s: every user has access to this key; chmod o-rwx it", path);
    size_t size;
    char *text = lyap_file_read(path, LONGEST_KEY, &size, error);
    if (!text)
        return -1;
    while (size && isspace((unsigned char)text[size - 1]))
        size--;
    crypto_generichash(key, LYAP_SEAL_KEY_SIZE, (unsigned char *)text, size, NULL, 0);
    sodium_memzero(text, size);
    free(text);
    if (size < SHORTEST_KEY)
        return lyap_fail(error, "%s: a key needs %d bytes; try 'head -c 32 /dev/urandom | base64'",
                         path, SHORTEST_KEY);
    return 0;
}

int lyap_seal_open(struct lyap_seal *seal, const char *key_path, bool is_server,
                   struct lyap_error *error)
{
    if (sodium_init() < 0)
        return lyap_fail(error, "libsodium cannot start");
    *seal = (struct lyap_seal){.is_server = is_server};
    randombytes_buf(&seal->offer, sizeof seal->offer);
    randombytes_buf(&seal->client, sizeof seal->client);
    return read_key(seal->key, key_path, error);
}

static struct trailer little_endian(struct trailer trailer)
{
    return (struct trailer){htole64(trailer.server), htole64(trailer.client),
                            htole64(trailer.count)};
}

static size_t append(const struct lyap_seal *seal, unsigned char *bytes, size_t size,
                     struct trailer trailer)
{
    trailer.count |= seal->is_server ? FROM_SERVER : 0;
    trailer = little_endian(trailer);
    memcpy(bytes + size, &trailer, sizeof trailer);
    size += sizeof trailer;
    crypto_generichash(bytes + size, TAG_SIZE, bytes, size, seal->key, sizeof seal->key);
    return size + TAG_SIZE;
}

size_t lyap_seal_add(struct lyap_seal *seal, void *bytes, size_t size)
{
    return append(seal, bytes, size, (struct trailer){seal->server, seal->client, ++seal->sent});
}

static bool is_authentic(const struct lyap_seal *seal, const unsigned char *bytes, size_t size,
                         struct trailer *trailer)
{
    if (size < LYAP_SEAL_SIZE)
        return false;
    unsigned char tag[TAG_SIZE];
    crypto_generichash(tag, sizeof tag, bytes, size - TAG_SIZE, seal->key, sizeof seal->key);
    memcpy(trailer, bytes + size - LYAP_SEAL_SIZE, sizeof *trailer);
    *trailer = little_endian(*trailer);
    bool from_server = trailer->count & FROM_SERVER;
    trailer->count &= ~FROM_SERVER;
    return !crypto_verify_16(tag, bytes + size - TAG_SIZE) && from_server != seal->is_server;
}

static void begin_session(struct lyap_seal *seal, uint64_t server, uint64_t client)
{
    seal->server = server;
    seal->client = client;
    seal->received = 0;
}

enum lyap_seal_result lyap_seal_check(struct lyap_seal *seal, void *bytes, size_t *size)
{
    struct trailer trailer;
    if (!is_authentic(seal, bytes, *size, &trailer))
        return LYAP_SEAL_FALSE;
    *size -= LYAP_SEAL_SIZE;
    if (seal->is_server && trailer.server == seal->offer)
        begin_session(seal, seal->offer++, trailer.client);
    bool in_session = trailer.server == seal->server && trailer.client == seal->client;
    if (seal->is_server && !in_session) {
        *size = append(seal, bytes, 0, (struct trailer){seal->offer, trailer.client, 0});
        return LYAP_SEAL_OFFER;
    }
    if (!seal->is_server && trailer.count == 0 && trailer.client == seal->client) {
        /* With a new number of our own, so that no offer can be played to us twice. */
        begin_session(seal, trailer.server, seal->client + 1);
        return LYAP_SEAL_OFFER;
    }
    if (!in_session || trailer.count <= seal->received)
        return LYAP_SEAL_FALSE;
    seal->received = trailer.count;
    return LYAP_SEAL_VALID;
}
