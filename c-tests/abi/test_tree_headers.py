"""Our headers and exports, held against those of a built skynet tree."""

import re
import shutil

import pytest
from declarations import member_names, read_declarations
from toolchain import HEADERS, LIBRARIES, MASTER, exported, includes, write

from testkit.compiler import INCLUDE, cc
from testkit.process import ProcessError

# Inline code for a module's own data: the names matter, but no layout crosses the ABI.
_LOCK_HEADERS = ["atomic.h", "rwlock.h", "spinlock.h"]
_ABI_HEADERS = [header for header in HEADERS if header not in _LOCK_HEADERS]

# What may differ in a tree that lacks the feature. A struct's own name stands for its size.
_DIFFERENT_WITHOUT = {
    "TYPED_HARBOR": {"remote_message"},
    "LONG_SOCKET_INFO": {"socket_info", "socket_info.name", "socket_info.next"},
    "DUMP_OPTIONS": {"memory_info_dump"},
    # v1.0 has no `profile` in the middle of skynet_config, and this send returns nothing.
    "STAT": {
        "skynet_socket_send_lowpriority",
        "skynet_config",
        *(f"skynet_config.{name}" for name in ("daemon", "module_path", "bootstrap")),
        *(f"skynet_config.{name}" for name in ("logger", "logservice")),
    },
}

# skynet_sig_L is a variable of the tree's Lua.
_PUBLIC_SYMBOL = re.compile(
    r"skynet_(?!log_|sig_L)|malloc_(used|memory|current)_|mallctl_|memory_info_|dump_"
    r"|socket_info_|daemon_"
)
# A header that belongs with the Lua of v1.0 to v1.2, though it lies in skynet-src.
_LUA_SHIM = "luashrtbl.h"
# Older compilers only warn where a header lacks a function or gives it other types.
_MISMATCHES = ["implicit-function-declaration", "int-conversion", "incompatible-pointer-types"]


class _Tree:
    def __init__(self, c_core, folder):
        self.root, self.folder, features = c_core.tree, folder, c_core.features
        self.core, lua = c_core.headers
        self.lua_flag = f"-I{lua}"
        self.our_flags = [f"-I{INCLUDE}", *([MASTER] if "NEW_RETURNS_HANDLE" in features else [])]
        lacking = _DIFFERENT_WITHOUT.keys() - features
        self.may_differ = {name for feature in lacking for name in _DIFFERENT_WITHOUT[feature]}
        # Its second argument came months after the rest of master's signatures.
        if (
            MASTER in self.our_flags
            and b"thread" not in (self.core / "skynet_handle.h").read_bytes()
        ):
            self.may_differ.add("skynet_handle_init")

    def declarations(self, names):
        headers = [self.core / name for name in names if (self.core / name).is_file()]
        return read_declarations(headers, self.lua_flag)

    def expect_true_of_our_headers(self, claims):
        """Each claim is C that compiles only if it is true."""
        assert claims, "nothing was found in the tree's headers"
        source = write(self.folder / "claims.c", includes(["lua.h", *HEADERS]) + "\n".join(claims))
        cc("-std=gnu11", "-fsyntax-only", *self.our_flags, self.lua_flag, source)


@pytest.fixture
def tree(cores, tmp_path):
    return _Tree(cores.c_core, tmp_path)


def pytest_generate_tests(metafunc):
    if "source" in metafunc.fixturenames:
        root = metafunc.config.option.tree
        found = [*root.glob("service-src/*.c"), *root.glob("lualib-src/*.c")] if root else []
        names = sorted(str(source.relative_to(root)) for source in found)
        metafunc.parametrize("source", names or ["any"])


def _claim(condition, subject):
    return f'_Static_assert({condition}, "{subject}");'


def _is_declared(function):
    return _claim(f"sizeof &{function}", function)


def _is_public(name):
    return not name.endswith("_")


def test_prototypes_are_ours(tree):
    """C accepts a second declaration only if its type is that of the first."""
    theirs = tree.declarations(_ABI_HEADERS)
    claims = []
    for name, typedef in theirs.typedefs.items():
        claims += [_claim(f"sizeof({name})", name), typedef]
    for name, prototype in {**theirs.prototypes, **theirs.inline_prototypes}.items():
        if _is_public(name):
            claims += [f"#undef {name}", _is_declared(name)]
            if name not in tree.may_differ:
                claims.append(prototype.replace("()", "(void)"))
    tree.expect_true_of_our_headers(claims)


def test_layouts_are_ours(tree):
    claims = []
    for tag, body in tree.declarations(_ABI_HEADERS).structs.items():
        ours, theirs = f"struct {tag}", f"struct their_{tag}"
        claims.append(f"{theirs} {{{body}}};")
        if tag not in tree.may_differ:
            claims.append(_claim(f"sizeof({ours}) == sizeof({theirs})", f"the size of {tag}"))
        for member in member_names(body):
            subject = f"{tag}.{member}"
            types = ", ".join(f"typeof((({struct} *)0)->{member})" for struct in (ours, theirs))
            claims.append(_claim(f"__builtin_types_compatible_p({types})", f"type of {subject}"))
            if subject not in tree.may_differ:
                same_offset = f"offsetof({ours}, {member}) == offsetof({theirs}, {member})"
                claims.append(_claim(same_offset, f"offset of {subject}"))
    tree.expect_true_of_our_headers(claims)


def test_constants_are_ours(tree):
    macros = tree.declarations(_ABI_HEADERS).macros
    claims = []
    for name, value in macros.items():
        if value.isidentifier():  # another name for a function
            claims.append(_claim(f"&{name} == &{value}", name))
        elif value:  # not an include guard
            claims.append(_claim(f"({name}) == ({value})", name))
    tree.expect_true_of_our_headers(claims)


def test_lock_names_are_ours(tree):
    theirs = tree.declarations(_LOCK_HEADERS)
    names = [*theirs.inline_prototypes, *(name for name, value in theirs.macros.items() if value)]
    claims = [f"#ifndef {name}\n{_is_declared(name)}\n#endif" for name in filter(_is_public, names)]
    tree.expect_true_of_our_headers(claims)


@pytest.mark.parametrize("library", LIBRARIES)
def test_exports_are_ours(cores, library):
    public = set(filter(_PUBLIC_SYMBOL.match, exported(cores.c_core.executable)))
    assert "skynet_send" in public, "the tree's executable does not export the core"
    assert public <= exported(cores.build / library)


def test_module_compiles_against_our_headers(tree, source):
    flags = ["-fsyntax-only", *(f"-Werror={warning}" for warning in _MISMATCHES), tree.lua_flag]
    if (tree.core / _LUA_SHIM).is_file():
        shutil.copy(tree.core / _LUA_SHIM, tree.folder)
    try:
        cc(*flags, *tree.our_flags, f"-I{tree.folder}", tree.root / source)
    except ProcessError:
        try:
            cc(*flags, f"-I{tree.core}", tree.root / source)
        except ProcessError:
            pytest.skip("it does not compile against its own headers either")
        raise
