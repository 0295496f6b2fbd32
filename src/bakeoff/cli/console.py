"""What all commands share: streams, signals, errors and exit codes."""

import atexit
import errno
import gc
import io
import os
import shutil
import signal
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TextIO, TypeVar

import click

if TYPE_CHECKING:
    from bakeoff.api.run import Run
    from bakeoff.reports.blocks import Section

Command = TypeVar("Command", bound=Callable[..., Any])

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
verbose_option = click.option(
    "-v", "--verbose", is_flag=True, help="Show every table, failure and change."
)


def output_option(formats: str) -> Callable[[Command], Command]:
    """The repeatable `-o FILE` option. `formats` lists the file types, for its help."""
    help_text = f"Write a file: {formats}. Repeatable."
    return click.option("-o", "--output", "outputs", multiple=True, metavar="FILE", help=help_text)


class Commands(click.Group):
    """The `bakeoff` command group, which sets up the streams and turns errors into exit codes."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        # On Windows, click would expand `*` and `$NAME` in every word, even in a quoted prompt.
        kwargs["windows_expand_args"] = False
        return super().main(*args, **kwargs)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, words = super().resolve_command(ctx, args)
        if sys.platform == "win32" and command:
            words = _with_paths_expanded(words, command)
        return name, command, words

    def invoke(self, ctx: click.Context) -> Any:
        import logging

        from bakeoff.support.errors import BakeoffError, SuiteError

        class MessageHandler(logging.Handler):
            """Prints the library's log records as messages."""

            def emit(self, record: logging.LogRecord) -> None:
                prefix = "warning: " if record.levelno >= logging.WARNING else ""
                say(prefix + record.getMessage())

        _open_closed_streams()
        _collect_garbage_seldom()
        log = logging.getLogger("bakeoff")
        log.handlers, log.propagate = [MessageHandler()], False
        log.setLevel(logging.INFO)
        sys.stdout, sys.stderr = map(_ignoring_broken_pipe, (sys.stdout, sys.stderr))
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except SuiteError as error:
            for problem in error.problems:
                say(f"{problem.severity}: {problem}")
            ctx.exit(error.exit_code)
        except BakeoffError as error:
            say(f"error: {error}")
            ctx.exit(error.exit_code)
        except KeyboardInterrupt:
            say("Interrupted.")
            os._exit(130)  # This does not wait for threads that a function or a model still uses.
        except (click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except Exception:  # A bug in bakeoff must not exit 1 and be taken for a failed gate.
            import traceback

            say(traceback.format_exc().rstrip())
            ctx.exit(3)


def _with_paths_expanded(words: list[str], command: click.Command) -> list[str]:
    """Expand `~` and patterns such as `logs/*.json`, which no Windows shell does for a program.

    A flag's value is never a pattern here: `--cases` matches its own, and a prompt is no path.
    """
    import glob

    options = [each for each in command.params if isinstance(each, click.Option)]
    flags_with_values = {flag for each in options if not each.is_flag for flag in each.opts}
    expanded: list[str] = []
    for before, word in pairwise(["", *words]):
        if word.startswith(("~/", "~\\")):
            word = os.path.expanduser(word)  # noqa: PTH111
        is_pattern = before not in flags_with_values and not os.path.lexists(word)
        matches = sorted(glob.glob(word, recursive=True)) if is_pattern else []  # noqa: PTH207
        expanded += matches or [word]
    return expanded


def _open_closed_streams() -> None:
    """Put the null device in place of a stream that was closed at the start, as by `2>&-`."""
    # In this order each takes its own descriptor, as that is the lowest one free.
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "r+", encoding="utf-8"))  # noqa: SIM115, PTH123


class _RedirectedOutput(io.FileIO):
    """A pipe or a file, which discards what is written once it can take no more.

    A reader such as `head` may close its pipe at will. A full disk is reported, but only once.
    """

    _is_lost = False

    def write(self, data: Any) -> int:
        try:
            return len(data) if self._is_lost else super().write(data)
        except OSError as error:
            self._is_lost = True
            if error.errno in (errno.EPIPE, errno.EINVAL):  # Windows gives the second.
                return len(data)
            from bakeoff.support.errors import StorageError

            raise StorageError(f"cannot write the output: {error.strerror}.") from None


def _ignoring_broken_pipe(stream: TextIO) -> TextIO:
    """A standard stream that does not fail when its reader goes.

    Whether anyone reads the output must change neither an attempt nor the exit code. This covers
    every writer at once: reports, warnings, progress, and a `print` in the user's own function.
    """
    is_original = stream in (sys.__stdout__, sys.__stderr__)
    if not (is_original and isinstance(stream, io.TextIOWrapper)) or stream.isatty():
        return stream
    stream.flush()
    return _open_output(stream.fileno(), by_line=stream.line_buffering or stream.write_through)


def _open_output(descriptor: int, *, by_line: bool) -> TextIO:
    """A new text stream on a standard descriptor, which stays open when the stream is closed."""
    encoding = sys.stderr.encoding
    if sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING"):
        encoding = "utf-8"  # Python would write a pipe or a file in the system's code page.
    if os.isatty(descriptor):
        buffer = open(descriptor, "wb", closefd=False)  # noqa: SIM115
    else:
        buffer = io.BufferedWriter(_RedirectedOutput(descriptor, "w", closefd=False))
    return io.TextIOWrapper(buffer, encoding, "backslashreplace", line_buffering=by_line)


def _collect_garbage_seldom() -> None:
    """Slow the garbage collector, which would take a tenth of a large run and find little."""
    # This is more than the imports make, so a short command never waits for a collection.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def stop_on_signals() -> None:
    """Treat a cancelled CI job and a closed terminal like Ctrl-C, so that work is kept."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sys.platform == "win32":
        signal.signal(signal.SIGBREAK, signal.default_int_handler)
    elif signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:  # Under `nohup` it must stay ignored.
        signal.signal(signal.SIGHUP, signal.default_int_handler)


def say(message: str) -> None:
    """Print a message to standard error. It is wrapped in a terminal, and left whole in a log."""
    from bakeoff.support.wording import printable

    text = printable(message)
    if sys.stderr.isatty():
        width = shutil.get_terminal_size().columns
        text = "\n".join(
            textwrap.fill(line, width, subsequent_indent="  ", break_on_hyphens=False)
            for line in text.splitlines()
        )
    print(text, file=sys.stderr, flush=True)


def confirm_deletion(question: str, action: str) -> bool:
    """Ask before deleting. With nobody to answer, say how to do `action` without being asked."""
    from bakeoff.support.errors import UsageError

    try:
        return click.confirm(question, err=True)
    except click.Abort:
        remedy = f"To {action} without being asked, add --yes."
        raise UsageError(f"nothing was deleted. {remedy}") from None


@contextmanager
def users_output_to_stderr() -> Iterator[None]:
    """Send standard output to standard error, so that a user's `print` stays out of the report."""
    sys.stdout.flush()
    real = os.dup(1)
    os.dup2(2, 1)
    # A stream made for a Windows console cannot write to anything else, so the user's code gets one
    # of its own, which it may also wrap, reconfigure or close.
    users_stream = _open_output(1, by_line=True)
    try:
        with redirect_stdout(users_stream):
            yield
    finally:
        with suppress(ValueError):  # It has been closed or detached.
            users_stream.flush()
        sys.stdout.flush()
        os.dup2(real, 1)
        os.close(real)


def print_json(document: Any) -> None:
    from bakeoff.reports.files.results_file import pretty
    from bakeoff.support.wording import printable_json

    # JSON is UTF-8 whatever the stream's own encoding is, so it is written as bytes.
    click.echo(printable_json(pretty(document).decode()).encode(), nl=False)


def print_sections(sections: Iterable["Section"]) -> None:
    from bakeoff.reports.terminal import show

    show(sections)


def print_run(run: "Run", verbose: bool, as_json: bool) -> None:
    """Print a run's report, as text or as JSON."""
    from bakeoff.reports.files import results_file
    from bakeoff.reports.run import run_report

    if as_json:
        print_json(results_file.figures(run._summary))
    else:
        print_sections(run_report.for_terminal(run._summary, verbose=verbose))
