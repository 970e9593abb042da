/* A recording of any format, replayed. Checksums are mended first, or no change would get past. */
#include "fuzz/fuzz.h"

#include "base/memory.h"
#include "recording/recording.h"
#include "recording/replay.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct header {
    uint32_t kind, size;
    uint64_t checksum;
};

static void write_mended(int file, const uint8_t *data, size_t size)
{
    struct lyap_chunks chunks = {0};
    struct header header;
    while (size >= sizeof header) {
        memcpy(&header, data, sizeof header);
        if (header.size > size - sizeof header)
            break;
        lyap_chunks_add(&chunks, header.kind, data + sizeof header, header.size);
        data += sizeof header + header.size;
        size -= sizeof header + header.size;
    }
    ssize_t written = write(file, chunks.bytes, chunks.size);
    assert(written == (ssize_t)chunks.size && write(file, data, size) == (ssize_t)size);
    free(chunks.bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int file = memfd_create("recording", 0);
    char *path = lyap_format("/proc/self/fd/%d", file);
    write_mended(file, data, size);
    struct lyap_replay_options options = {.log = fopen("/dev/null", "we")};
    struct lyap_replay_result result;
    struct lyap_error error = {""};
    if (lyap_replay(1, &path, &options, &result, &error))
        fuzz_check_error(&error);
    assert(result.own_differences <= result.differences && result.differences <= result.ticks);
    fclose(options.log);
    free(path);
    close(file);
    return 0;
}
