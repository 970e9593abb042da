/* A wait-free triple buffer with one writer and one reader: a latest-value channel. */
#ifndef LYAP_BASE_TRIPLE_H
#define LYAP_BASE_TRIPLE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

struct lyap_triple {
    void *buffer[3];
    unsigned writing, reading;
    atomic_uint spare; /* the third buffer, and whether it is unread */
};

/* The buffers start as zeros. */
void lyap_triple_open(struct lyap_triple *triple, size_t size);
void lyap_triple_close(struct lyap_triple *triple);

/* The writer fills the draft, which holds some older value, and then publishes it. */
void *lyap_triple_draft(struct lyap_triple *triple);
void lyap_triple_publish(struct lyap_triple *triple);

/* The reader's buffer stays as it is until an update, which is true if it brought a new value. */
bool lyap_triple_update(struct lyap_triple *triple);
void *lyap_triple_latest(struct lyap_triple *triple);

#endif
