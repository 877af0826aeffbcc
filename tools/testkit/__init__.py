"""What the test and benchmark runners share. Put tools/ on sys.path, then `import testkit`."""

from .config import Setting, lua_string, write_config
from .node import Node, NodeError, Outcome, run_node
from .ports import free_ports, has_ipv6_loopback
from .report import Report, Skip, expect_same_lines
from .tree import ROOT, TreeError, copy_tree, scratch_dir, swap, swapped_copy

__all__ = [
    "ROOT",
    "Node",
    "NodeError",
    "Outcome",
    "Report",
    "Setting",
    "Skip",
    "TreeError",
    "copy_tree",
    "expect_same_lines",
    "free_ports",
    "has_ipv6_loopback",
    "lua_string",
    "run_node",
    "scratch_dir",
    "swap",
    "swapped_copy",
    "write_config",
]
