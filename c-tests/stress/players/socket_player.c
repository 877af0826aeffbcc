// Plays a socket script. A step's first number is a socket id or, for a wait, a service.
#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>

#include "datagrams.h"
#include "player.h"

enum { MAX_IDS = 1024, MAX_WAITING = 4 };

struct listener {
    int port;
    int dialled, accepted;
    struct link waiting[MAX_WAITING];
};

static struct actor ann = {.label = "ann"}, bob = {.label = "bob"};
static struct actor *const services[] = {&script, &ann, &bob};
// The first connection. A byte sent through it is a barrier for the poller.
static struct actor fence_owner = {.label = "fence"};
static struct link fence;
static struct link links[MAX_IDS];
static struct listener listeners[MAX_IDS];

static struct link *link_of(const struct step *step) {
    require(step->number[0] < MAX_IDS, "finding the link");
    return &links[step->number[0]];
}

static struct skynet_context *caller_of(const struct step *step) {
    return services[step->number[1]]->context;
}

static void keep(struct link link) {
    require(link.id < MAX_IDS, "keeping a link");
    links[link.id] = link;
    trace("id %d", link.id);
}

// ---- Opening

static void listen_(UNUSED const struct step *step) {
    int port;
    keep((struct link){.id = listen_quietly(LOOPBACK, &port)});
    listeners[step->number[0]].port = port;
}

static void dial(const struct step *step) {
    struct listener *listener = &listeners[step->number[0]];
    listener->waiting[listener->dialled++ % MAX_WAITING] = dial_listener(LOOPBACK, listener->port);
}

static void accept_(const struct step *step) {
    struct listener *listener = &listeners[step->number[0]];
    struct link link = listener->waiting[listener->accepted++ % MAX_WAITING];
    struct actor *owner = services[step->number[1]];
    if (owner != &script) { // trace_accept reads the script's inbox
        struct message event = *await_message(owner);
        event.next = NULL;
        record(&script, &event);
    }
    // A UDP socket may have been given the same number since.
    char port[sizeof "-2147483648"];
    snprintf(port, sizeof port, "%d", local_port(link.peer));
    trace_alias(port, "peer");
    trace_accept(&link);
    keep(link);
}

static void connect_(UNUSED const struct step *step) {
    keep(open_link());
}

static void connect_refused(const struct step *step) {
    int deaf = bound_socket(LOOPBACK, SOCK_STREAM, "peer");
    skynet_socket_connect(caller_of(step), LOOPBACK, local_port(deaf));
    trace_next(services[step->number[1]]);
    close(deaf);
}

static void udp(UNUSED const struct step *step) {
    struct link link = open_udp(skynet_socket_udp, LOOPBACK);
    struct stat status;
    require(fstat(link.core_fd, &status) == 0, "finding the core's descriptor");
    link.core_inode = status.st_ino;
    keep(link);
}

// ---- Requests to the core

static void start(const struct step *step) {
    skynet_socket_start(caller_of(step), step->number[0]);
}

#if PAUSE
static void pause_(const struct step *step) {
    skynet_socket_pause(caller_of(step), step->number[0]);
}
#endif

static void close_(const struct step *step) {
    skynet_socket_close(caller_of(step), step->number[0]);
}

static void shutdown_(const struct step *step) {
    skynet_socket_shutdown(caller_of(step), step->number[0]);
}

static void nodelay(const struct step *step) {
    skynet_socket_nodelay(caller_of(step), step->number[0]);
}

static void write_(const struct step *step) {
    trace("gives %d", write_filled(step->number[0], *step->text, step->number[1]));
}

// v1.0's function has no result.
static void write_low(const struct step *step) {
    int id = step->number[0], size = step->number[1];
    skynet_socket_send_lowpriority(script.context, id, filled(*step->text, size), size);
}

static void udp_connect(const struct step *step) {
    const struct link *link = link_of(step);
    int port = local_port(link->peer);
    trace("gives %d", skynet_socket_udp_connect(script.context, link->id, LOOPBACK, port));
}

struct __attribute__((packed)) udp_address {
    uint8_t tag;
    uint16_t port;
    uint32_t host;
};

static struct udp_address address_of_peer(const struct link *link) {
    return (struct udp_address){1, htons(local_port(link->peer)), htonl(INADDR_LOOPBACK)};
}

static void udp_send(const struct step *step) {
    struct udp_address to = address_of_peer(link_of(step));
    int id = step->number[0], size = step->number[1];
    void *data = filled(*step->text, size);
    trace("gives %d", skynet_socket_udp_send(script.context, id, (char *)&to, data, size));
}

// ---- The peer

static void peer_writes(const struct step *step) {
    int size = step->number[1];
    void *data = filled(*step->text, size);
    require(write(link_of(step)->peer, data, size) == size, "the peer's write");
    free(data);
}

static void peer_fin(const struct step *step) {
    require(shutdown(link_of(step)->peer, SHUT_WR) == 0, "the peer's shutdown");
}

static void peer_resets(const struct step *step) {
    peer_reset(link_of(step)->peer);
}

static void peer_reads(const struct step *step) {
    trace_peer_read(link_of(step)->peer, step->number[1]);
    // While the acknowledgement is delayed, a close over unread bytes gives no reset.
    setsockopt(link_of(step)->peer, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
}

static void peer_receives(const struct step *step) {
    trace_peer_datagram(link_of(step)->peer);
}

static void peer_reads_to_end(const struct step *step) {
    char chunk[4 * KIB];
    ssize_t got, total = 0;
    while ((got = read(link_of(step)->peer, chunk, sizeof chunk)) > 0) {
        total += got;
    }
    // How much of a discarded backlog the kernel had taken varies.
    bool expected = total == 0 || total < step->number[1];
    trace("%s%s", got == 0 ? "EOF" : strerror(errno), expected ? "" : " after too many bytes");
}

static void peer_closes(const struct step *step) {
    close(link_of(step)->peer);
}

// ---- Waits

static void event(const struct step *step) {
    trace_next(services[step->number[0]]);
}

static void any_error(const struct step *step) {
    const struct skynet_socket_message *event = await_message(services[step->number[0]])->data;
    require(event->type == SKYNET_SOCKET_TYPE_ERROR && event->id == step->number[1], "an ERROR");
}

// Reads may be cut anywhere, so DATA events are joined until they hold the awaited length.
static void data(const struct step *step) {
    struct actor *owner = services[step->number[0]];
    for (int at = 0; at < (int)strlen(step->text);) {
        const struct message *message = await_message(owner);
        const struct skynet_socket_message *event = message->data;
        if (event->type != SKYNET_SOCKET_TYPE_DATA || event->id != step->number[1] ||
            at + event->ud > (int)strlen(step->text) ||
            memcmp(event->buffer, step->text + at, event->ud) != 0) {
            trace_message(owner, message);
            require(false, "receiving the peer's bytes");
        }
        at += event->ud;
    }
}

static void datagram(const struct step *step) {
    struct actor *owner = services[step->number[0]];
    const struct message *message = await_message(owner);
    trace_message(owner, message);
    int size = 0;
    const char *sender = skynet_socket_udp_address(message->data, &size);
    struct udp_address peer = address_of_peer(&links[step->number[1]]);
    require(size == sizeof peer && memcmp(sender, &peer, size) == 0, "naming the sender");
}

static void freed(const struct step *step) {
    trace_descriptor_closed(link_of(step));
}

static void held(const struct step *step) {
    require(core_holds_descriptor(link_of(step)), "keeping the descriptor");
}

// Waits until the core has acted on all that came before, also where no event shows it.
static void quiet(UNUSED const struct step *step) {
    settle_sockets();
    // The first byte may be polled together with earlier events, and be handled before them.
    for (int i = 0; i < 2; i++) {
        peer_write(fence.peer, ".");
        await_message(&fence_owner);
    }
    for (int i = 0; i < COUNT_OF(services); i++) {
        settle(services[i]);
        while (services[i]->inbox_length > 0) {
            trace_next(services[i]);
        }
    }
}

static const struct verb verbs[] = {
    {"listen", listen_},
    {"dial", dial},
    {"accept", accept_},
    {"connect", connect_},
    {"connect_refused", connect_refused},
    {"udp", udp},
    {"start", start},
#if PAUSE
    {"pause", pause_},
#endif
    {"close", close_},
    {"shutdown", shutdown_},
    {"nodelay", nodelay},
    {"write", write_},
    {"write_low", write_low},
    {"udp_connect", udp_connect},
    {"udp_send", udp_send},
    {"peer_writes", peer_writes},
    {"peer_fin", peer_fin},
    {"peer_resets", peer_resets},
    {"peer_reads", peer_reads},
    {"peer_receives", peer_receives},
    {"peer_reads_to_end", peer_reads_to_end},
    {"peer_closes", peer_closes},
    {"event", event},
    {"any_error", any_error},
    {"data", data},
    {"datagram", datagram},
    {"freed", freed},
    {"held", held},
    {"quiet", quiet},
    {0},
};

void scenario(void) {
    launch(&ann);
    launch(&bob);
    launch(&fence_owner);
    fence = open_link();
    skynet_socket_start(fence_owner.context, fence.id);
    await_message(&fence_owner);
    play_steps(verbs);
}
