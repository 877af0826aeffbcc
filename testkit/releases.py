"""What differs between the cores that a scenario runs on, as a set of named features."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from .loopback import has_ipv6


class Evidence(NamedTuple):
    """A tree has the feature if this file of its skynet-src matches this pattern."""

    file: str
    pattern: str


# Each of these is on or off in our core by dialect. They are read here apart from skynet-swap, so
# that a swap that picks the wrong dialect fails the comparison.
DIALECT_FEATURES = {
    "DOUBLING_WARNING": Evidence("socket_server.c", r"warn_size"),
    "TYPED_HARBOR": Evidence("skynet_harbor.h", r"\bint type;"),
    "LONG_SOCKET_INFO": Evidence("socket_info.h", r"\breading;"),
    "DUMP_OPTIONS": Evidence("malloc_hook.h", r"memory_info_dump\(const"),
    "HALF_CLOSE": Evidence("socket_info.h", r"SOCKET_INFO_CLOSING"),
    "BOUNCE_SESSION": Evidence("skynet_server.c", r"PTYPE_ERROR, msg->session"),
    "NEW_RETURNS_HANDLE": Evidence("skynet_server.h", r"uint32_t skynet_context_new\("),
}

# Our core has all of these in every dialect; some releases lack them.
COMMON_FEATURES = {
    "BOUND_WRITES": Evidence("socket_server.c", r"\(send_buffer_empty\(s\)\) {\s*if \(s->protocol"),
    "DOTTED_MODULES": Evidence("skynet_module.c", r"strrchr"),
    "ERROR_PREFIX": Evidence("skynet_server.c", r"error: launch"),
    "HANGUP": Evidence("socket_epoll.h", r"\.eof\b"),
    "LISTEN_CONNECT": Evidence("socket_server.c", r'= "listen"'),
    "LOG_TIMESTAMPS": Evidence("../service-src/service_logger.c", r"%d/%m/%y"),
    "MALLCTL_CMD": Evidence("malloc_hook.h", r"mallctl_cmd"),
    "MODULE_INSERT": Evidence("skynet_module.h", r"skynet_module_insert"),
    "MQLEN": Evidence("skynet_server.c", r'"MQLEN"'),
    # v1.1 has direct writes, but lets them overtake writes that are still on their way.
    "ORDERED_WRITES": Evidence("socket_server.c", r"(?s)inc_sending_ref|\A(?!.*dw_buffer)"),
    "PAUSE": Evidence("skynet_socket.h", r"skynet_socket_pause"),
    "RAW_LOG_LINES": Evidence("skynet_error.c", r'"%\*s"'),
    "SENDBUFFER": Evidence("skynet_socket.h", r"skynet_socket_sendbuffer"),
    "SEND_CHECKS": Evidence("skynet_server.c", r"Destination address"),
    "SOCKET_INFO": Evidence("skynet_socket.h", r"skynet_socket_info"),
    "SPARE_DESCRIPTOR": Evidence("socket_server.c", r"reserve_fd"),
    "STAT": Evidence("skynet_server.c", r'"STAT"'),
    "THREAD_LIMIT": Evidence("skynet_main.c", r"Invalid thread"),
    "UDP_DIAL": Evidence("skynet_socket.h", r"skynet_socket_udp_dial"),
    "UDP_DROPS": Evidence("socket_server.c", r"address first"),
}

# TREE_HEADERS: the scenario is compiled against a tree's headers, not against include/.
# KERNEL_LIMITS: the kernel applies setrlimit. Valgrind imitates it, and loses connections.
_SETUP_FEATURES = {"JEMALLOC", "SYSTEM_MALLOC", "IPV6", "TREE_HEADERS", "KERNEL_LIMITS"}

ALL_FEATURES = frozenset({*DIALECT_FEATURES, *COMMON_FEATURES, *_SETUP_FEATURES})


@dataclass(frozen=True)
class Generation:
    """Releases that share a dialect, named after the first of them."""

    name: str
    dialect: int
    features: frozenset[str]


def _generation(name: str, dialect: int, *lacking: str) -> Generation:
    return Generation(name, dialect, frozenset(DIALECT_FEATURES).difference(lacking))


_V1_8 = ("NEW_RETURNS_HANDLE",)
_V1_5 = (*_V1_8, "BOUNCE_SESSION")
_V1_4 = (*_V1_5, "HALF_CLOSE")
_V1_2 = (*_V1_4, "LONG_SOCKET_INFO", "DUMP_OPTIONS")
_V1_1 = (*_V1_2, "TYPED_HARBOR")
_V1_0 = (*_V1_1, "DOUBLING_WARNING")

# Newest first. A dialect is a sum of the SKYNET_DIALECT_ flags of libskynet.h.
GENERATIONS = (
    _generation("master", 8),
    _generation("v1.8", 0, *_V1_8),
    _generation("v1.5", 32, *_V1_5),
    _generation("v1.4", 36, *_V1_4),
    _generation("v1.2", 54, *_V1_2),
    _generation("v1.1", 55, *_V1_1),
    _generation("v1.0", 119, *_V1_0),
)
# What `build/skynet` and an embedding program get.
DEFAULT_GENERATION = GENERATIONS[1]


def _setup_features(executable: Path, wrapper: Sequence[str]) -> set[str]:
    features = {"JEMALLOC" if b"<jemalloc>" in executable.read_bytes() else "SYSTEM_MALLOC"}
    if has_ipv6():
        features.add("IPV6")
    if not any(Path(word).name == "valgrind" for word in wrapper):
        features.add("KERNEL_LIMITS")
    return features


def our_features(
    generation: Generation, executable: Path, wrapper: Sequence[str]
) -> frozenset[str]:
    return generation.features.union(COMMON_FEATURES, _setup_features(executable, wrapper))


def tree_features(tree: Path, wrapper: Sequence[str]) -> frozenset[str]:
    found = {"TREE_HEADERS", *_setup_features(tree / "skynet", wrapper)}
    for name, evidence in {**DIALECT_FEATURES, **COMMON_FEATURES}.items():
        source = tree / "skynet-src" / evidence.file
        if source.is_file() and re.search(evidence.pattern.encode(), source.read_bytes()):
            found.add(name)
    return frozenset(found)


def generation_with(features: frozenset[str]) -> Generation | None:
    """None for a commit between releases whose mix of features no release has."""
    dialect_features = features.intersection(DIALECT_FEATURES)
    return next((each for each in GENERATIONS if each.features == dialect_features), None)
