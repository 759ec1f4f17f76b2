/* LLC, Nagi's low-level communication library. llc(3) is its manual.
 *
 * A call returns 0 or a count, or else minus an errno. Any thread may make any call, but a forked child may
 * not use its parent's context. What has been started completes without a further call. */
#ifndef LLC_H
#define LLC_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct llc_context llc_context;
typedef struct llc_request llc_request;
typedef struct llc_region llc_region;
typedef struct llc_message llc_message;
typedef struct llc_transfer llc_transfer;
typedef struct llc_pattern llc_pattern;

/* Plain bytes, which may travel by any means. */
typedef struct llc_address {
    uint64_t words[6];
} llc_address;

typedef struct llc_key {
    uint64_t words[6];
} llc_key;

enum {
    LLC_PENDING = 1,       /* A result: it has not ended yet */
    LLC_ANY_PEER = -1,     /* In a status: a sender that has not been added */
    LLC_EAGER_SIZE = 4096, /* A send of up to this size does not wait for its receive */
    LLC_MAX_ENGINES = 16,
};

typedef struct llc_status {
    int result;
    int peer;
    uint64_t tag;
    size_t size; /* What the sender sent. If it did not fit, the buffer is full and the result -EMSGSIZE */
    uint32_t mark;
    void* cookie; /* From llc_enqueue */
} llc_status;

/* Contexts and peers */

/* Joins the job of a PMIx launcher, with its ranks as peers. All ranks call it, and later llc_close. */
int llc_init(llc_context** llc);
/* Makes a context that has no peers yet. */
int llc_open(llc_context** llc);
int llc_own_address(llc_context* llc, llc_address* address);
/* Returns the peer's number. They count from 0, and an address that is added again keeps its number. */
int llc_add_peer(llc_context* llc, const llc_address* address);
/* The number of this context's own address, or -ENOENT until that has been added. */
int llc_rank(llc_context* llc);
int llc_size(llc_context* llc);
/* Frees all that belongs to the context. Completed sends still arrive. */
int llc_close(llc_context* llc);
/* Why this thread's last failed call failed, as a sentence. */
const char* llc_error(void);

/* Requests
 *
 * Each operation ends with a `request`. If that is null, the call waits and returns the result. Otherwise it
 * gets a handle, or null if the operation has already succeeded. A receive always gets a handle.
 * The calls below take a null handle too, and a null status. */

/* Returns the result, and frees the request. */
int llc_wait(llc_context* llc, llc_request* request, llc_status* status);
/* The same, but it may return LLC_PENDING. */
int llc_test(llc_context* llc, llc_request* request, llc_status* status);
/* Only looks: it does no work, and frees nothing. */
int llc_done(const llc_request* request);
/* Ends a receive with -ECANCELED, or returns -EBUSY if it has found its message. It must still be freed. */
int llc_cancel(llc_context* llc, llc_request* request);
/* Leaves the request to llc_poll, which reports and frees it once it has ended. */
int llc_enqueue(llc_context* llc, llc_request* request, void* cookie);
/* Does what work there is. Returns how many statuses it wrote, in the order in which their requests ended. */
int llc_poll(llc_context* llc, llc_status* statuses, int room);

/* One-sided access. An operation has ended once it has had its effect at the peer. */

enum {
    LLC_READ_ONLY = 1,
    LLC_STAYS_MAPPED = 2, /* The caller vouches for that, so any kind of memory will do */
};

enum llc_atomic_op { LLC_ADD, LLC_AND, LLC_OR, LLC_XOR, LLC_SWAP, LLC_COMPARE_SWAP };

/* The key stops working when the region is deregistered, or when any of it is unmapped. */
int llc_register(llc_context* llc, void* start, size_t size, unsigned flags, llc_region** region,
                 llc_key* key);
int llc_deregister(llc_context* llc, llc_region* region);
int llc_put(llc_context* llc, int peer, const llc_key* key, size_t offset, const void* from, size_t size,
            llc_request** request);
/* Once the data is there, the peer gets an empty message with this tag. */
int llc_put_notify(llc_context* llc, int peer, const llc_key* key, size_t offset, const void* from,
                   size_t size, uint64_t tag, llc_request** request);
int llc_get(llc_context* llc, int peer, const llc_key* key, size_t offset, void* to, size_t size,
            llc_request** request);
/* On an aligned word. It is atomic against all peers and the owner's own atomics. `before` may be null. */
int llc_atomic(llc_context* llc, int peer, const llc_key* key, size_t offset, enum llc_atomic_op op,
               uint64_t operand, uint64_t expected, uint64_t* before, llc_request** request);

/* Messages. Those from one peer are matched in the order of their sends, and receives in their own order. */

int llc_send(llc_context* llc, int peer, uint64_t tag, const void* from, size_t size, llc_request** request);
/* The mark takes no part in matching, and shows in the receiver's status. */
int llc_send_marked(llc_context* llc, int peer, uint64_t tag, uint32_t mark, const void* from, size_t size,
                    llc_request** request);
/* The same, but it ends only once the message is at the peer, received or not. */
int llc_send_confirmed(llc_context* llc, int peer, uint64_t tag, uint32_t mark, const void* from, size_t size,
                       llc_request** request);
/* `peer` may be LLC_ANY_PEER. The bits of a tag that are set in `ignore` need not match. */
int llc_receive(llc_context* llc, int peer, uint64_t tag, uint64_t ignore, void* to, size_t size,
                llc_request** request);
/* Returns 1 if such a message waits, or 0. Unless `claim` is null, the message is then the caller's alone. */
int llc_probe(llc_context* llc, int peer, uint64_t tag, uint64_t ignore, llc_status* status,
              llc_message** claim);
int llc_receive_claimed(llc_context* llc, llc_message* message, void* to, size_t size, llc_request** request);

/* Patterns
 *
 * The nth send that is declared for a peer and a tag pairs with the nth receive that the peer declares, and
 * never with a message. Its data moves each time that both have been started. No call here but
 * llc_pattern_wait waits for a peer. */

int llc_declare_send(llc_context* llc, int peer, uint64_t tag, const void* from, size_t size,
                     llc_transfer** transfer);
int llc_declare_receive(llc_context* llc, int peer, uint64_t tag, void* to, size_t size,
                        llc_transfer** transfer);
/* Gives a transfer that is not under way another buffer, and a send also its mark. */
int llc_transfer_change(llc_context* llc, llc_transfer* transfer, void* buffer, size_t size, uint32_t mark);
/* Only looks. Returns the result of the last round, or LLC_PENDING. */
int llc_transfer_status(const llc_transfer* transfer, llc_status* status);
/* Ends this round soon: with -ECANCELED, and unseen by the partner, unless the data has begun to move. */
int llc_transfer_cancel(llc_context* llc, llc_transfer* transfer);
/* Returns -EBUSY while a pattern has it. Its partner's rounds fail with -ECONNRESET from then on. */
int llc_transfer_free(llc_context* llc, llc_transfer* transfer);

/* A transfer may be in several patterns, but under way in only one. */
int llc_pattern_create(llc_context* llc, llc_transfer* const* transfers, size_t count, llc_pattern** pattern);
/* Returns -EBUSY, and starts nothing, if one of its transfers is under way. */
int llc_pattern_start(llc_context* llc, llc_pattern* pattern);
/* Waits for all that this pattern started, and returns the first error. */
int llc_pattern_wait(llc_context* llc, llc_pattern* pattern);
int llc_pattern_test(llc_context* llc, llc_pattern* pattern);
/* Returns -EBUSY while a transfer that it started is under way. */
int llc_pattern_free(llc_context* llc, llc_pattern* pattern);

/* Collectives. All peers, numbered alike, start the same ones in the same order. */

enum llc_type { LLC_INT32, LLC_UINT32, LLC_INT64, LLC_UINT64, LLC_FLOAT, LLC_DOUBLE };
enum llc_reduction { LLC_SUM, LLC_PRODUCT, LLC_MIN, LLC_MAX };

int llc_barrier(llc_context* llc, llc_request** request);
int llc_broadcast(llc_context* llc, int root, void* buffer, size_t size, llc_request** request);
/* `from` may be `to`. Every peer gets the same bits. */
int llc_allreduce(llc_context* llc, const void* from, void* to, size_t count, enum llc_type type,
                  enum llc_reduction reduction, llc_request** request);

/* Counters, since the context was made */

typedef struct llc_counters {
    uint64_t peers_in_use;
    uint64_t rendezvous;    /* Times that it told a peer where a buffer is, for a send or a transfer */
    uint64_t pinnings;      /* Times that it registered memory with the adapters */
    uint64_t relayed_bytes; /* Of its puts and gets, those that had to travel in messages */
    uint64_t caller_bytes; /* Those that a thread copied in the course of a call, or that were too few to hand
                              on */
    uint64_t engines;
    uint64_t engine_bytes[LLC_MAX_ENGINES]; /* Those that each queue pair or copying thread moved */
} llc_counters;

int llc_read_counters(llc_context* llc, llc_counters* counters);

/* On a card, large sends to other nodes may go through a buffer on the host. */
typedef struct llc_host_buffer {
    uint64_t least_size; /* Of those that do. 0 until it has been measured, and UINT64_MAX if none do */
    uint64_t bytes;      /* Those that have gone that way */
    int failure;         /* Minus an errno, if it could not get the buffer or measure */
} llc_host_buffer;

int llc_read_host_buffer(llc_context* llc, llc_host_buffer* buffer);

#ifdef __cplusplus
}
#endif

#endif
