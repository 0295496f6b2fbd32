"""Confines a program with bubblewrap: it sees the system's programs and writes only its scratch."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from bakeoff.support.errors import InvalidError
from bakeoff.usercode.process import last_words
from bakeoff.workspace.scratch import Scratch

PROGRAM = "bwrap"

_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"),
    *("/etc/alternatives", "/etc/ld.so.cache", "/etc/passwd", "/etc/group", "/etc/localtime"),
    *("/etc/hosts", "/etc/resolv.conf", "/etc/nsswitch.conf"),
    *("/etc/ssl/certs", "/etc/ca-certificates", "/etc/pki/tls/certs", "/etc/pki/ca-trust"),
)
# The network stays shared: the agent must reach its model.
_ISOLATION = (
    *("--die-with-parent", "--unshare-pid", "--unshare-ipc", "--unshare-user"),
    *("--uid", "1000", "--gid", "1000", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"),
)


def require_sandbox() -> str:
    """The path of a bubblewrap that works here."""
    if (program := shutil.which(PROGRAM)) is None:
        remedy = "Install it (`apt install bubblewrap`; Linux only), or set `sandbox: false`."
        raise InvalidError(f"the sandbox needs bubblewrap. {remedy}")
    if refusal := _refusal(program):
        remedy = "It needs unprivileged user namespaces."
        raise InvalidError(f"bubblewrap does not work here: {refusal}. {remedy}")
    return program


@cache
def _refusal(program: str) -> str | None:
    probe = [program, *_ISOLATION, *_read_only(_SYSTEM), "/bin/sh", "-c", ":"]
    done = subprocess.run(probe, env={}, capture_output=True, text=True, errors="replace")
    return (last_words(done.stderr) or f"exit {done.returncode}") if done.returncode else None


def confined(arguments: Sequence[str], scratch: Scratch, readable: Iterable[str]) -> list[str]:
    root, (program, *rest) = str(scratch.root), arguments
    if os.path.isabs(program) and not Path(program).is_relative_to(sys.prefix):
        program = os.path.realpath(program)  # the link to it may be out of sight
    return [
        require_sandbox(),
        *_ISOLATION,
        *_read_only([*_SYSTEM, *_programs(program), *readable]),
        *("--bind", root, root, "--chdir", str(scratch.workspace), "--", program),
        *rest,
    ]


def _programs(first: str) -> list[str]:
    """Those on PATH, this Python, and the package that `first` belongs to."""
    on_path = [each for each in os.get_exec_path() if os.path.isabs(each) and each.endswith("bin")]
    certificates = filter(None, map(os.environ.get, ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS")))
    paths = [
        *on_path,
        sys.prefix,
        sys.base_prefix,
        os.path.realpath(sys.base_prefix),
        *certificates,
    ]
    if os.path.isabs(first) and not Path(first).is_relative_to(sys.prefix):
        packages = [folder for folder in Path(first).parents if folder.name == "node_modules"]
        paths.append(str(packages[-1]) if packages else first)
    return paths


def _read_only(paths: Iterable[str]) -> list[str]:
    return [word for path in dict.fromkeys(paths) for word in ("--ro-bind-try", path, path)]
