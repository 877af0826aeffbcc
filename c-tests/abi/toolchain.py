"""Compiles and links against include/ and our libraries. $CC and $CXX name the compilers."""

import os
import shlex
import shutil

import pytest

from testkit.compiler import INCLUDE, WARNINGS, cc
from testkit.process import output_of

HEADERS = sorted(header.name for header in INCLUDE.glob("*.h"))
STRICT = [*WARNINGS, f"-I{INCLUDE}"]
MASTER = "-DSKYNET_API_MASTER"
LIBRARIES = ["libskynet.a", "libskynet.so"]


def link_flags(library):
    if library.suffix == ".so":
        return [f"-L{library.parent}", "-lskynet", f"-Wl,-rpath,{library.parent}", "-pthread"]
    return [library, "-rdynamic", "-pthread", "-ldl", "-lrt", "-lm"]


def compile_as(standard, *arguments):
    """Compiles strictly, as C or as C++. An empty $CXX skips C++."""
    if "++" not in standard:
        return cc(f"-std={standard}", *STRICT, *arguments)
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    if not compiler or not shutil.which(compiler[0]):
        pytest.skip("there is no C++ compiler")
    return output_of([*compiler, "-xc++", f"-std={standard}", *STRICT, *arguments])


def includes(headers):
    return "".join(f"#include <{header}>\n" for header in headers)


def write(path, text):
    path.write_text(text)
    return path


def exported(binary):
    """The global symbols that an archive, a shared library or an executable defines."""
    table = "--extern-only" if binary.suffix == ".a" else "--dynamic"
    listing = output_of([cc("-print-prog-name=nm").strip(), table, "--defined-only", binary])
    return {fields[2] for fields in map(str.split, listing.splitlines()) if len(fields) == 3}
