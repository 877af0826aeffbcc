"""The launcher's config reader, seen through the settings that reach a service."""

from dataclasses import dataclass
from pathlib import Path

import pytest
from trees import build_probe, expect_in, expect_refusal, probe_config

from testkit.process import run

UNSET = "SKYNET_TEST_UNSET"


@dataclass
class Launcher:
    command: list
    probe: Path
    folder: Path

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)

    def run(self, *arguments, **env):
        return run([*self.command, *arguments], self.folder, env)

    def expect(self, text, settings, **env):
        """A config that starts with `text` gives services these settings."""
        rest = probe_config(self.folder, self.probe, " ".join(settings)).read_bytes()
        self.write("config", (text.encode() if isinstance(text, str) else text) + b"\n" + rest)
        outcome = self.run("config", **env).expect(0)
        expect_in(outcome.stdout, *(f"probe: {key}={value}\n" for key, value in settings.items()))

    def refuses(self, text, *message):
        self.write("config", text)
        expect_refusal(self.run("config"), *message)


@pytest.fixture(params=["our Lua", "the tree's Lua"])
def launcher(request, cores, built, tmp_path):
    core = cores.ours() if request.param == "our Lua" else cores.swapped()
    return Launcher(core.command, build_probe(built), tmp_path)


def test_values_become_text(launcher):
    launcher.expect(
        'a = 7 b = 1.5 c = true d = false e = "x" .. a f = 1 f = nil local g = 1',
        {
            "a": "7",
            "b": "1.5",
            "c": "true",
            "d": "false",
            "e": "x7",
            "f": "(unset)",
            "g": "(unset)",
        },
    )


def test_only_the_last_value_counts(launcher):
    launcher.expect("a = {3, 4} b = a[2] a = nil c = 1 c = 2", {"a": "(unset)", "b": "4", "c": "2"})


def test_byte_order_mark_and_line_ends(launcher):
    launcher.write("other", b"\xef\xbb\xbfb = 2 -- two\rc = '$C'\r")
    launcher.expect(
        b'\xef\xbb\xbfa = [[1\r\n1]]\r\ninclude "other"\r\n',
        {"a": "1\n1", "b": "2", "c": "3"},
        C="3",
    )


def test_gbk_and_utf8_pass_through(launcher):
    # The second byte of the GBK comment's last character is a backslash.
    comments = "-- 线程數 運\n".encode("gbk") + "--[[ 线程数 ]]\n".encode()
    values = 'a = "服"\n'.encode("gbk") + 'b = "服$B"'.encode()
    launcher.expect(comments + values, {"a": r"\xb7\xfe", "b": "服1"}, B="1")


def test_variables_are_replaced_as_text(launcher):
    launcher.expect(
        'a = $N + 1 b = "$S/x" c = [[$EMPTY]] d = "$ 5"',
        {"a": "5", "b": "100%1 $N/x", "c": "", "d": "$ 5"},
        N="4",
        S="100%1 $N",
        EMPTY="",
    )


def test_variables_in_comments_are_left_alone(launcher):
    launcher.expect(
        f"-- it's ${UNSET}\n--[==[ ]] \n${UNSET} ]==] a = $N -- $LINES\nb = 5 - -$N",
        {"a": "4", "b": "9"},
        N="4",
        LINES="one\ntwo",
    )


def test_dashes_in_strings_start_no_comment(launcher):
    launcher.expect(
        r"""a = "--$N" b = '\'--$N' c = [=[]]--$N]=] d = "\\" e = "--$N" """,
        {"a": "--4", "b": "'--4", "c": "]]--4", "d": "\\", "e": "--4"},
        N="4",
    )


def test_includes_start_from_the_including_file(launcher):
    launcher.write("my etc/one", 'include "sub/two" include "three"')
    launcher.write("my etc/sub/two", "b = a + 1")
    launcher.write("my etc/three", f'c = b + 1 include "{launcher.folder}/abs/four"')
    launcher.write("abs/four", 'include "five"')
    launcher.write("abs/five", "d = c + 1")
    launcher.write("six", "e = (e or 0) + 1")
    launcher.expect(
        'a = 1 include "my etc/one" include "six" include "six"',
        {"b": "2", "c": "3", "d": "4", "e": "2", "include": "(unset)"},
    )


def test_no_argument(launcher):
    expect_refusal(launcher.run(), "usage: skynet CONFIG")


def test_missing_file(launcher):
    expect_refusal(launcher.run("nowhere"), "nowhere: No such file")
    expect_refusal(launcher.run("."), ".: Is a directory")
    launcher.refuses('\ninclude "etc/gone"', "config:2: ", "etc/gone: No such file")
    launcher.refuses("include(name)", "config:1: include needs a file name")


def test_unset_variable(launcher):
    launcher.write("other", f'--[[\r\n]]\r\na = "${UNSET}"')
    launcher.refuses('include "other"', f"other:3: environment variable ${UNSET} is not set")


def test_include_cycle(launcher):
    launcher.write("etc/other", '\n\ninclude "../config"')
    launcher.refuses(
        'include "etc/other"', "etc/other:3: include cycle: config -> etc/other -> etc/../config\n"
    )


def test_lua_errors(launcher):
    launcher.refuses("a = 1\nb = = 2", "config:2: unexpected symbol near '='")
    launcher.refuses('\n\na = root .. "x"', "config:3: attempt to concatenate a nil value", "root")
    launcher.refuses("\x1bLua", "config: attempt to load a binary chunk")


def test_capitalised_boolean_warns(launcher):
    launcher.refuses("\na = True a = {}", "config:2: warning: True is nil in Lua; write true\n")


def test_bad_values(launcher):
    launcher.refuses("\nports = {1, 2}", "config:2: ports is a table")
    launcher.refuses("function helper() end", "config:1: helper is a function")
    launcher.refuses(r'name = "a\0b"', "config:1: name holds a zero byte")
    launcher.refuses("_ENV[1] = 2", "config:1: a setting's name is a string, not a number")


def test_bad_node_settings(launcher):
    for key, value in [
        ("thread", '"many"'),
        ("thread", "0"),
        ("thread", "1025"),
        ("harbor", "256"),
    ]:
        launcher.refuses(f"{key} = {value}", "config", key, value.strip('"'))


def test_quoted_numbers(launcher):
    rest = probe_config(launcher.folder, launcher.probe).name
    launcher.write("config", f'include "{rest}" thread = "3" harbor = "0"')
    expect_in(launcher.run("config").expect(0).stdout, "probe: thread=3\n", "probe: done\n")
