// Socket events, and byte streams in which a lost or misplaced byte shows.
#ifndef STREAMS_H
#define STREAMS_H

#include "faults.h"

enum {
    // A prime, so that no buffer's size is a multiple of it.
    PATTERN_PERIOD = 251,
    LARGEST_PIECE = 64 * KIB,
};

static char pattern[PATTERN_PERIOD + LARGEST_PIECE];

__attribute__((constructor)) static void fill_pattern(void) {
    for (size_t i = 0; i < sizeof pattern; i++) {
        pattern[i] = (char)(i % PATTERN_PERIOD);
    }
}

static inline const char *pattern_at(size_t offset) {
    return pattern + offset % PATTERN_PERIOD;
}

static inline size_t next_piece(size_t remaining) {
    return remaining < LARGEST_PIECE ? remaining : LARGEST_PIECE;
}

static inline bool matches_pattern(const char *bytes, size_t offset, size_t size) {
    for (size_t done = 0; done < size; done += LARGEST_PIECE) {
        if (memcmp(bytes + done, pattern_at(offset + done), next_piece(size - done)) != 0) {
            return false;
        }
    }
    return true;
}

static inline void *pattern_block(size_t offset, size_t size) {
    char *block = malloc(size);
    require(block != NULL, "malloc");
    for (size_t done = 0; done < size; done += LARGEST_PIECE) {
        memcpy(block + done, pattern_at(offset + done), next_piece(size - done));
    }
    return block;
}

static inline int write_pattern(int id, size_t offset, size_t size) {
    return skynet_socket_send(script.context, id, pattern_block(offset, size), size);
}

static inline void peer_write_pattern(int fd, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t sent = write(fd, pattern_at(done), next_piece(size - done));
        require(sent > 0, "the peer's write");
        done += sent;
    }
}

static inline bool peer_reads_pattern(int fd, size_t size) {
    char piece[LARGEST_PIECE];
    for (size_t done = 0; done < size;) {
        ssize_t got = read(fd, piece, next_piece(size - done));
        if (got <= 0 || !matches_pattern(piece, done, got)) {
            return false;
        }
        done += got;
    }
    return true;
}

static inline bool peer_reads_end(int fd) {
    char byte;
    return read(fd, &byte, 1) == 0;
}

// The actor's next socket event, valid until the next message is taken. Other mail is dropped.
static inline const struct skynet_socket_message *next_event(struct actor *actor) {
    const struct message *message;
    do {
        message = await_message(actor);
    } while (message->type != PTYPE_SOCKET);
    return message->data;
}

static inline bool next_event_is(struct actor *actor, int type, int id) {
    const struct skynet_socket_message *event = next_event(actor);
    return event->type == type && event->id == id;
}

static inline const char *text_of(const struct skynet_socket_message *event) {
    return (const char *)(event + 1);
}

static inline void start_socket(struct actor *owner, int id) {
    skynet_socket_start(owner->context, id);
    require(next_event_is(owner, SKYNET_SOCKET_TYPE_CONNECT, id), "starting a socket");
}

// A listener of the script's that is accepting.
static inline int started_listener(int *port) {
    int id = listen_quietly(LOOPBACK, port);
    start_socket(&script, id);
    return id;
}

// Whether a byte gets through in each direction. The script owns the link.
static inline bool link_works(const struct link *link) {
    peer_write(link->peer, "?");
    return next_event_is(&script, SKYNET_SOCKET_TYPE_DATA, link->id) &&
           write_pattern(link->id, 0, 1) == 0 && peer_reads_pattern(link->peer, 1);
}

// All zeros if the socket is not listed.
static inline struct socket_info info_of(int id) {
    struct socket_info found = {0}, *list = skynet_socket_info();
    for (const struct socket_info *entry = list; entry; entry = entry->next) {
        if (entry->id == id) {
            found = *entry;
        }
    }
    socket_info_release(list);
    return found;
}

// An `on_message` that frees socket data unread, and records the rest.
static inline void drop_data(struct actor *self, struct message *message) {
    const struct skynet_socket_message *event = message->data;
    if (message->type == PTYPE_SOCKET && event->buffer != NULL) {
        free(event->buffer);
    } else {
        record(self, message);
    }
}

// Launches `owner`, and gives it a new link.
static inline struct link link_owned_by(struct actor *owner) {
    struct link link = open_link();
    launch(owner);
    start_socket(owner, link.id);
    return link;
}

// More than a peer's kernel buffer takes, and less than the core's.
enum { LINGERING_BYTES = 200 * KIB };

// A link that has been closed while the kernel has its data. The script's mail is dropped.
static inline struct link lingering_link(void) {
    forget_mail(&script);
    struct link link = open_link();
    setsockopt(link.core_fd, SOL_SOCKET, SO_SNDBUF, &(int){MIB}, sizeof(int));
    write_pattern(link.id, 0, LINGERING_BYTES);
    require(info_of(link.id).wbuffer == 0, "the kernel's taking it all");
    skynet_socket_close(script.context, link.id);
    require(next_event_is(&script, SKYNET_SOCKET_TYPE_CLOSE, link.id), "closing");
    return link;
}

#endif
