import os
import sys
from types import SimpleNamespace

import pytest

from videoloop.sandbox.seccomp import (
    ALLOW,
    Rule,
    call_number,
    compile_filter,
    landlock_rules,
    namespace_rules,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="seccomp is Linux's")


@pytest.mark.parametrize(
    ("machine", "ptrace", "absent"),
    [
        ("x86_64", 101, set()),
        ("aarch64", 117, {"chmod", "chown", "futimesat", "lchown", "open", "utime", "utimes"}),
    ],
)
def test_a_rule_is_left_out_only_for_a_call_that_the_processor_lacks(monkeypatch, machine, ptrace, absent):
    monkeypatch.setattr(os, "uname", lambda: SimpleNamespace(machine=machine))
    rules = [*namespace_rules(), *landlock_rules(guard_truncation=True, guard_signals=True)]
    assert {name for rule in rules for name in rule.calls.split() if call_number(name) is None} == absent
    assert call_number("ptrace") == ptrace


def test_a_misspelt_call_is_not_silently_allowed():
    from system_calls import NoSuchSystemCall

    with pytest.raises(NoSuchSystemCall):
        compile_filter([Rule("ptarce", ALLOW)])
