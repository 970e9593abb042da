/* What logs and recordings both do with files. These calls may block. */
#ifndef LYAP_TELEMETRY_DISK_H
#define LYAP_TELEMETRY_DISK_H

#include <stddef.h>
#include <stdint.h>

#define LYAP_FILE_MODE 0640
#define LYAP_MEGABYTE 1e6

/* Returns how many bytes went out; if that is not all, errno says why. */
size_t lyap_write_all(int file, const void *bytes, size_t size);

struct lyap_folder {
    size_t count;
    char **path; /* sorted */
};

/* The files in a folder whose names end so. A folder that cannot be read has none. */
struct lyap_folder lyap_folder_list(const char *folder, const char *suffix);
void lyap_folder_free(struct lyap_folder *listing);
/* Removes such files, first names first, until both limits are met. The last one always stays. */
void lyap_folder_prune(const char *folder, const char *suffix, size_t max_count, double max_bytes);

#endif
