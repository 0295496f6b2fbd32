"""What an agent needs of this machine: its program, a way to its model, and a place to work."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from bakeoff.agents.adapter import AgentAdapter, json_object
from bakeoff.agents.options import AgentOptions
from bakeoff.core.tree import File, Tree
from bakeoff.providers.http import verify_url
from bakeoff.support import privacy
from bakeoff.support.errors import ErrorCollector, InvalidError, describe
from bakeoff.support.files import path_from
from bakeoff.usercode.process import last_words
from bakeoff.usercode.watchdog import watchdog
from bakeoff.workspace import trees
from bakeoff.workspace.sandbox import require_sandbox
from bakeoff.workspace.scratch import PROXY_VARIABLES, Scratch

OPT_IN = "BAKEOFF_PAID_AGENTS"

_VERSION_SECONDS = 60
# An agent reads these from every folder above its workspace.
_INSTRUCTION_FILES = (
    *("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".git/HEAD", ".agents/skills"),
    *(".claude/CLAUDE.md", ".claude/rules", ".claude/skills"),
)


class AgentHost:
    """Finds an agent's program, keys and login on this machine.

    Nothing is looked up until it is asked for, since a replay needs none of it.
    """

    def __init__(
        self,
        options: AgentOptions,
        settings: Mapping[str, Any],
        adapter: AgentAdapter,
        folder: Path,
    ) -> None:
        self._options, self._settings = options, settings
        self._adapter, self._folder = adapter, folder
        self._name = options.executable or adapter.program

    def require(self) -> None:
        """Raise `InvalidError` with everything that this machine lacks to run the agent."""
        mistakes = ErrorCollector()
        with mistakes.at("executable" if self._options.executable else "agent"):
            _ = self.version
        with mistakes.at("env"):
            _ = self.env
        mistakes.raise_any()
        if self._options.script is None:
            with mistakes.at():
                self._require_access()
        with mistakes.at("sandbox" if self._options.sandbox else "agent"):
            if self._options.sandbox:
                require_sandbox()
            else:
                _refuse_inherited_instructions()
        mistakes.raise_any()

    def _require_access(self) -> None:
        adapter, options = self._adapter, self._options
        if "PYTEST_VERSION" in os.environ and os.environ.get(OPT_IN) != "1":
            remedy = f"Pass --bakeoff-replay FILE or, to pay, --bakeoff-agents (or set {OPT_IN}=1)."
            raise InvalidError(f"an agent costs money, so pytest does not start one. {remedy}")
        if not (self.login or adapter.has_own_access(self._settings, self.access | self.env)):
            names = " or ".join(adapter.keys[:2])
            remedy = "Export it, put it in a .env file, or give the arm a `login`."
            raise InvalidError(f"{names} is not set. {remedy}")
        for name in self.access.keys() & adapter.keys:
            if not (self.access[name].isascii() and self.access[name].isprintable()):
                raise InvalidError(f"{name} holds a character that no key has. Copy it again.")
        if options.record_requests and (self.endpoint is None or options.login):
            message = "works with a key and a base URL, not with a `login` or a cloud's own access."
            raise InvalidError(message, "record_requests")
        if self.endpoint is not None:
            try:
                verify_url(self.endpoint)
            except InvalidError as error:
                raise InvalidError(f"{adapter.base_url_name} {error}") from None

    @property
    def local_program(self) -> Path | None:
        """The program's path, if it is one of the suite's own files."""
        is_local = "/" in self._name and not self._name.startswith(("/", "~"))
        return self._folder / self._name if is_local and not self._adapter.package else None

    @cached_property
    def program(self) -> str:
        """The absolute path of the program."""
        if sys.platform == "win32":
            raise InvalidError("agents run on Linux and macOS. On Windows, use WSL.")
        if found := shutil.which(self._path(self._name) if "/" in self._name else self._name):
            # Links are not resolved, since a program may act on the name that it is called by.
            return os.path.abspath(found)  # noqa: PTH100
        remedy = "Check the path, and that it is executable (`chmod +x`)."
        if self._adapter.package and not self._options.executable:
            remedy = f"Install it: npm install -g {self._adapter.package}"
        raise InvalidError(f"cannot run `{self._name}`. {remedy}")

    @cached_property
    def version(self) -> str:
        """The output of `--version` or, for a driver's program, a checksum of the file.

        An unknown program might take `--version` for a task.
        """
        stamp = trees.stamp(Path(self.program).stat())
        if self._adapter.package:
            return _version(self.program, stamp)
        return _checksum(self.program, stamp)

    @cached_property
    def env(self) -> dict[str, str]:
        """The arm's own variables."""
        env = {name: privacy.expand_variables(text) for name, text in self._options.env.items()}
        remember_keys(env)
        return env

    @cached_property
    def access(self) -> dict[str, str]:
        """The variables with the agent's key and address.

        With a `login` there are none, since a key would be billed in the subscription's place.
        """
        names = () if self._options.login else (*self._adapter.keys, self._adapter.base_url_name)
        found = {name: os.environ.get(name, "").strip() for name in names}
        return {name: value for name, value in found.items() if value}

    @cached_property
    def endpoint(self) -> str | None:
        return self._adapter.endpoint(self._settings, self.access | self.env)

    @cached_property
    def login(self) -> Tree:
        """The login file, placed as it goes under the throw-away home."""
        if not self._options.login:
            return {}
        try:
            text = self._path(self._options.login).read_text(encoding="utf-8")
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise InvalidError(f"cannot be read: {cause}. Log in first.", "login") from None
        remember_keys(json_object(text))
        folder, _, name = self._adapter.login_file.rpartition("/")
        return trees.moved({name: File(text)}, folder)

    @cached_property
    def readable(self) -> tuple[str, ...] | None:
        """The further paths that the sandbox may read, or `None` without a sandbox."""
        if not isinstance(paths := self._options.sandbox, list):
            return () if paths else None
        return tuple(str(self._path(each).resolve()) for each in paths)

    def _path(self, name: str) -> Path:
        return path_from(self._folder, name)


def remember_keys(data: Any) -> None:
    """Hide from now on each value in settings or a login file whose name looks like a key's."""
    if isinstance(data, list):
        # A list may hold a hook's headers. They stay in the arm's identity, as stored keys expect.
        privacy.remember_settings(data)
    if not isinstance(data, Mapping):
        return
    for name, value in data.items():
        if isinstance(value, str) and "${" not in value:
            privacy.remember_named_keys({str(name): value})
        remember_keys(value)


def remember_addresses(adapter: AgentAdapter) -> None:
    """Hide from now on the passwords in the addresses that an agent inherits, and may print."""
    for name in (adapter.base_url_name, *PROXY_VARIABLES):
        if address := os.environ.get(name, "").strip():
            privacy.remember_url(address if "://" in address else f"http://{address}")


@lru_cache
def _version(program: str, stamp: tuple[int, ...]) -> str:
    scratch = Scratch()
    try:
        done = subprocess.run(
            [program, "--version"],
            cwd=scratch.workspace,
            env=scratch.environment() | watchdog.marker(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_VERSION_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InvalidError(f"cannot run `{Path(program).name}`: {describe(error)}") from None
    finally:
        scratch.remove()
    if done.returncode:
        raise InvalidError(f"`{Path(program).name} --version` failed: {last_words(done.stderr)}")
    return last_words(done.stdout)


@lru_cache
def _checksum(program: str, stamp: tuple[int, ...]) -> str:
    with Path(program).open("rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()[:16]}"


def _refuse_inherited_instructions() -> None:
    """Refuse a temporary folder whose parents hold instructions that an agent would read."""
    place = Path(tempfile.gettempdir()).resolve()
    for path in (
        folder / name for folder in (place, *place.parents) for name in _INSTRUCTION_FILES
    ):
        if os.path.lexists(path):
            remedy = "Set TMPDIR to a folder elsewhere, or `sandbox: true`."
            raise InvalidError(
                f"every workspace would be made under {path}, which it reads. {remedy}"
            )
