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

_Static_assert(sizeof(struct trailer) + TAG_SIZE == LYAP_AUTH_SIZE, "the trailer has no padding");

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
    crypto_generichash(key, LYAP_AUTH_KEY_SIZE, (unsigned char *)text, size, NULL, 0);
    sodium_memzero(text, size);
    free(text);
    if (size < SHORTEST_KEY)
        return lyap_fail(error, "%s: a key needs %d bytes; try 'head -c 32 /dev/urandom | base64'",
                         path, SHORTEST_KEY);
    return 0;
}

int lyap_auth_open(struct lyap_auth *auth, const char *key_path, bool is_server,
                   struct lyap_error *error)
{
    if (sodium_init() < 0)
        return lyap_fail(error, "libsodium cannot start");
    *auth = (struct lyap_auth){.is_server = is_server};
    randombytes_buf(&auth->offer, sizeof auth->offer);
    randombytes_buf(&auth->client, sizeof auth->client);
    return read_key(auth->key, key_path, error);
}

static struct trailer little_endian(struct trailer trailer)
{
    return (struct trailer){htole64(trailer.server), htole64(trailer.client),
                            htole64(trailer.count)};
}

static size_t append(const struct lyap_auth *auth, unsigned char *bytes, size_t size,
                     struct trailer trailer)
{
    trailer.count |= auth->is_server ? FROM_SERVER : 0;
    trailer = little_endian(trailer);
    memcpy(bytes + size, &trailer, sizeof trailer);
    size += sizeof trailer;
    crypto_generichash(bytes + size, TAG_SIZE, bytes, size, auth->key, sizeof auth->key);
    return size + TAG_SIZE;
}

size_t lyap_auth_sign(struct lyap_auth *auth, void *bytes, size_t size)
{
    return append(auth, bytes, size, (struct trailer){auth->server, auth->client, ++auth->sent});
}

static bool is_authentic(const struct lyap_auth *auth, const unsigned char *bytes, size_t size,
                         struct trailer *trailer)
{
    if (size < LYAP_AUTH_SIZE)
        return false;
    unsigned char tag[TAG_SIZE];
    crypto_generichash(tag, sizeof tag, bytes, size - TAG_SIZE, auth->key, sizeof auth->key);
    memcpy(trailer, bytes + size - LYAP_AUTH_SIZE, sizeof *trailer);
    *trailer = little_endian(*trailer);
    bool from_server = trailer->count & FROM_SERVER;
    trailer->count &= ~FROM_SERVER;
    return !crypto_verify_16(tag, bytes + size - TAG_SIZE) && from_server != auth->is_server;
}

static void begin_session(struct lyap_auth *auth, uint64_t server, uint64_t client)
{
    auth->server = server;
    auth->client = client;
    auth->received = 0;
}

enum lyap_auth_result lyap_auth_verify(struct lyap_auth *auth, void *bytes, size_t *size)
{
    struct trailer trailer;
    if (!is_authentic(auth, bytes, *size, &trailer))
        return LYAP_AUTH_INVALID;
    *size -= LYAP_AUTH_SIZE;
    if (auth->is_server && trailer.server == auth->offer)
        begin_session(auth, auth->offer++, trailer.client);
    bool in_session = trailer.server == auth->server && trailer.client == auth->client;
    if (auth->is_server && !in_session) {
        *size = append(auth, bytes, 0, (struct trailer){auth->offer, trailer.client, 0});
        return LYAP_AUTH_OFFER;
    }
    if (!auth->is_server && trailer.count == 0 && trailer.client == auth->client) {
        /* With a new number of our own, so that no offer can be played to us twice. */
        begin_session(auth, trailer.server, auth->client + 1);
        return LYAP_AUTH_OFFER;
    }
    if (!in_session || trailer.count <= auth->received)
        return LYAP_AUTH_INVALID;
    auth->received = trailer.count;
    return LYAP_AUTH_VALID;
}
