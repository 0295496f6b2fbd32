"""Confines a program with bubblewrap: it sees the system's programs and writes only its scratch."""

import os
import re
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
_MOST_LINKS = 40

_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"),
    *("/etc/alternatives", "/etc/ld.so.cache", "/etc/passwd", "/etc/group", "/etc/localtime"),
    *("/etc/hosts", "/etc/resolv.conf", "/etc/nsswitch.conf"),
    *("/etc/ssl/certs", "/etc/ca-certificates", "/etc/pki/tls/certs", "/etc/pki/ca-trust"),
)
_ISOLATION = (
    *("--die-with-parent", "--unshare-pid", "--unshare-ipc", "--unshare-user"),
    *("--uid", "1000", "--gid", "1000", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"),
)


def require_sandbox() -> str:
    """Return the path of a bubblewrap that works here, or raise `InvalidError` with the remedy."""
    if sys.platform != "linux":
        remedy = "Use WSL or a container, or set `sandbox: false` to run the code unconfined."
        raise InvalidError(f"the sandbox needs bubblewrap, which runs only on Linux. {remedy}")
    if (program := shutil.which(PROGRAM)) is None:
        remedy = "Install it (`apt install bubblewrap`), or set `sandbox: false`."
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


def confined(
    arguments: Sequence[str], scratch: Scratch, readable: Iterable[str], *, has_network: bool = True
) -> list[str]:
    """Return the command that runs `arguments` in the sandbox, where it may also read `readable`.

    An agent keeps the network, since it must reach its model.
    """
    network = [] if has_network else ["--unshare-net"]
    root, (program, *rest) = str(scratch.root), arguments
    if os.path.isabs(program) and not Path(program).is_relative_to(sys.prefix):
        program = os.path.realpath(program)  # The link to it may lie outside the sandbox.
    return [
        require_sandbox(),
        *_ISOLATION,
        *network,
        *_read_only([*_SYSTEM, *_programs(program), *readable]),
        *("--bind", root, root, "--chdir", str(scratch.workspace), "--", program),
        *rest,
    ]


def program_paths(name: str) -> list[str]:
    """Return the paths that must be readable for a program that is started by another."""
    if (found := shutil.which(name)) is None or not os.path.isabs(found):
        return []
    files = _links_from(Path(found))
    if interpreter := _interpreter_of(files[-1]):
        files += _links_from(interpreter)
    # An interpreter keeps its library beside its `bin`. The user's home itself stays hidden.
    prefixes = {each.parent.parent for each in files if each.parent.name == "bin"}
    paths = [
        prefix / part
        for prefix in sorted(prefixes)
        for part in ("bin", "lib", "lib64", "pyvenv.cfg")
        if not Path.home().is_relative_to(prefix)
    ]
    visible = (*_SYSTEM, sys.prefix, sys.base_prefix)
    paths += [each for each in files if not (each.is_symlink() or each.parent in paths)]
    return [str(each) for each in paths if not any(map(each.is_relative_to, visible))]


def _links_from(program: Path) -> list[Path]:
    """Follow a program to its real file. A venv's Python is often a link to another link."""
    files = [program]
    while files[-1].is_symlink() and len(files) < _MOST_LINKS:
        files.append(Path(os.path.normpath(files[-1].parent / files[-1].readlink())))
    return [*files, Path(os.path.realpath(program))]


def _interpreter_of(script: Path) -> Path | None:
    """Return the program that a script's `#!` line names, as a venv's `pytest` has."""
    try:
        with script.open("rb") as file:
            named = re.match(rb"#! ?(/\S+)", file.readline(4096))
    except OSError:
        return None
    return Path(os.fsdecode(named[1])) if named else None


def _programs(first: str) -> list[str]:
    """List the folders on PATH, this Python, and the package that `first` belongs to."""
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
