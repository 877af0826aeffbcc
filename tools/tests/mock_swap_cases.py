"""The swap's cases that edit or rebuild the tree, and so run on the mock only."""

from __future__ import annotations

import os

from support import expect_changes, expect_in, make_mock, snapshot, succeed
from swap_cases import BACKUP, calling

# A flag's value, the file that shows it, and that file's text.
DIALECT_EVIDENCE = [
    (1, "skynet_harbor.h", "struct remote_message {\r\n int sz; // int type;\r\n};\nint type;"),
    (2, "socket_info.h", "#define SOCKET_INFO_CLOSING 5\nstruct socket_info { /* reading */ };"),
    (4, "socket_info.h", "struct socket_info\n{\n\tuint8_t reading;\n};"),
    (2 | 4, "socket_info.h", None),
    (8, "skynet_server.h", "uint32_t\nskynet_context_new(const char *, const char *);"),
    (16, "malloc_hook.h", "void memory_info_dump(void);"),
    (32, "skynet_server.c", "void drop_message(void) { bounce(PTYPE_ERROR, 0, NULL); }"),
    (64, "skynet_socket.h", "void skynet_socket_send_lowpriority(int id);"),
]


def touch_source(tree):
    """Makes a source newer than the original, however coarse the file system's clock is."""
    for name in ("skynet", BACKUP):
        if (tree.path / name).exists():
            os.utime(tree.path / name, (0, 0))
    (tree.path / "skynet-src/skynet_server.c").touch()


def rebuild(tree):
    touch_source(tree)
    make_mock(tree.path, "MYCFLAGS=-DBUILD_NUMBER=2")


def test_dialect_is_read_from_the_headers(tree):
    expect_in(tree.swap(), "dialect 0,")
    for flags, name, text in DIALECT_EVIDENCE:
        path = tree.path / "skynet-src" / name
        kept = path.read_bytes()
        if text is None:
            path.unlink()
        else:
            path.write_text(text)
        expect_in(tree.swap(), f"dialect {flags},")
        path.write_bytes(kept)


def test_allocator_is_kept_unless_named(tree):
    other, flags = ("system", "") if tree.alloc == "jemalloc" else ("jemalloc", "-DWITH_JEMALLOC")
    tree.executable.unlink()
    make_mock(tree.path, f"MYCFLAGS={flags}")
    assert tree.swap("--print-alloc") == f"{other}\n"
    tree.swap("--alloc", tree.alloc)
    exports = succeed(["nm", "--dynamic", "--defined-only", "skynet"], tree.path).split()
    assert ("malloc" in exports) == (tree.alloc == "jemalloc")
    assert tree.swap("--print-alloc") == f"{other}\n"


def test_import_from_a_forked_core(tree):
    tree.add_module(tree.path / "cservice/fork.so", calling("fork_feature"))
    tree.refuses([], "cservice/fork.so: fork_feature\n")


def test_make_with_nothing_to_do_keeps_the_swap(tree):
    tree.swap()
    make_mock(tree.path)
    tree.expect_our_core()


def test_swap_hides_no_rebuild_that_was_due(tree):
    touch_source(tree)
    expect_in(tree.swap(), "sources are newer")
    make_mock(tree.path, "MYCFLAGS=-DBUILD_NUMBER=2")
    assert succeed([tree.executable], tree.path) == "mock core, build 2\n"


def test_swap_after_a_rebuild_keeps_the_new_original(tree):
    tree.swap()
    rebuild(tree)
    tree.swap("--alloc", tree.alloc)
    tree.expect_our_core()
    tree.swap("--undo")
    assert succeed([tree.executable], tree.path) == "mock core, build 2\n"


def test_undo_after_a_rebuild_restores_nothing(tree):
    tree.swap()
    rebuild(tree)
    before = snapshot(tree.path)
    expect_in(tree.swap("--undo"), "was rebuilt")
    expect_changes(before, tree.path, BACKUP)
