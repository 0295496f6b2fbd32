"""What all commands share: streams, errors and exit codes."""

import atexit
import gc
import io
import os
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from bakeoff.reports.blocks import Section

Command = TypeVar("Command", bound=Callable[..., Any])

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
verbose_option = click.option(
    "-v", "--verbose", is_flag=True, help="Show every failure and change."
)


def output_option(formats: str) -> Callable[[Command], Command]:
    help_text = f"Write a file: {formats}. Repeatable."
    return click.option("-o", "--output", "outputs", multiple=True, metavar="FILE", help=help_text)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        import logging

        from bakeoff.support.errors import BakeoffError, SuiteError

        class Messages(logging.Handler):
            def emit(self, record: logging.LogRecord) -> None:
                say("warning: " * (record.levelno >= logging.WARNING) + record.getMessage())

        _collect_garbage_seldom()
        log = logging.getLogger("bakeoff")
        log.handlers, log.propagate = [Messages()], False
        log.setLevel(logging.INFO)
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
            os._exit(130)  # without waiting for threads that a function or a model is still using
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except Exception:  # a fault of ours, which must not exit 1 and pass for a failed gate
            sys.excepthook(*sys.exc_info())
            ctx.exit(3)


def _collect_garbage_seldom() -> None:
    """At Python's own pace the collector takes a tenth of a large run, and finds little."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def say(message: str) -> None:
    """To standard error, which carries all that is not the report. A log gets whole lines."""
    from bakeoff.support.wording import printable

    text = printable(message)
    if sys.stderr.isatty():
        width = shutil.get_terminal_size().columns
        text = "\n".join(
            textwrap.fill(line, width, subsequent_indent="  ", break_on_hyphens=False)
            for line in text.splitlines()
        )
    print(text, file=sys.stderr, flush=True)


@contextmanager
def users_output_to_stderr() -> Iterator[None]:
    """What a user's function prints must not end up inside the report."""
    sys.stdout.flush()
    real = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(real, 1)
        os.close(real)


def print_json(document: Any) -> None:
    from bakeoff.reports.results_file import pretty

    click.echo(pretty(document), nl=False)


def print_sections(sections: Iterable["Section"]) -> None:
    from bakeoff.reports.terminal import show

    show(sections)
