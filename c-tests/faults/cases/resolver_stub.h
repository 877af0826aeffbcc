// A getaddrinfo for `//@ preload` cases. It never asks a name server.
//   held.test       127.0.0.1, once `lookups_released` is set
//   quick.test      127.0.0.1
//   two.test        `first_address`, then 127.0.0.1
#ifndef RESOLVER_STUB_H
#define RESOLVER_STUB_H

#include <netdb.h>

#include "faults.h"

static atomic_int lookups_held, lookups_released;
static const char *first_address;

static int look_up_number(const char *host, const char *service, const struct addrinfo *hints,
                          struct addrinfo **result) {
    __typeof__(getaddrinfo) *real = dlsym(RTLD_NEXT, "getaddrinfo");
    struct addrinfo numeric = hints ? *hints : (struct addrinfo){0};
    numeric.ai_flags |= AI_NUMERICHOST;
    return real(host, service, &numeric, result);
}

EXPORT int getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                       struct addrinfo **result) {
    const char *name = host ? host : "";
    if (strcmp(name, "held.test") == 0) {
        count_up(&lookups_held);
        block_until(&lookups_released, 1);
        host = LOOPBACK;
    } else if (strcmp(name, "quick.test") == 0) {
        host = LOOPBACK;
    } else if (strcmp(name, "two.test") == 0) {
        int error = look_up_number(first_address, service, hints, result);
        return error ? error : look_up_number(LOOPBACK, service, hints, &(*result)->ai_next);
    }
    return look_up_number(host, service, hints, result);
}

#endif
