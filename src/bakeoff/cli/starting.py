"""The commands that make a suite."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from bakeoff.cli import console
from bakeoff.support.system import command_line


@click.command()
@click.argument(
    "folder",
    type=click.Path(path_type=Path),
    default=".",
    shell_complete=click.Path(file_okay=False).shell_complete,
)
@click.option("--example", metavar="NAME", help="Write out this example, and ask nothing.")
@click.option("--cases", metavar="FILE", help="Your case file. Without one, it starts cases.csv.")
@click.option("--sheet", metavar="NAME", help="The sheet with the cases, if several could be it.")
@click.option("--encoding", metavar="NAME", help="The case file's encoding, if it is not UTF-8.")
@click.option(
    "--prompt",
    "prompts",
    multiple=True,
    metavar="TEXT|FILE",
    help="A prompt, with {{ column }} for a value. Repeatable.",
)
@click.option("--expected", metavar="COLUMN", help="Where the right answers are, or `none`.")
@click.option(
    "--check", metavar="KIND", help="contains, equals, label, labels, number, json_equals or judge."
)
@click.option("--rubric", metavar="TEXT", help="What a judge should look for.")
@click.option("--model", "models", multiple=True, metavar="ID", help="A model to try. Repeatable.")
@click.option("-y", "--yes", is_flag=True, help="Ask nothing, and take the suggestions.")
def init(folder: Path, example: str | None, yes: bool, **flags: Any) -> None:
    """Write a first suite, from a few questions or flags.

    In a terminal, it asks what the flags leave open. It overwrites nothing.
    """
    from bakeoff.scaffolding.examples import write_example
    from bakeoff.scaffolding.interview import Flags, Interview

    if os.path.isfile(folder):
        command = command_line(["bakeoff", "init", "--cases", str(folder)])
        raise click.UsageError(
            f"{folder} is a file, not a folder for the suite. To take cases from it: {command}"
        )
    has_flags = any(flag not in (None, ()) for flag in flags.values())
    if example is not None:
        if has_flags:
            raise click.UsageError("an example is written as it is: give --example alone.")
        written, lines, advice = write_example(example, folder), [], []
    else:
        asks = not yes and (sys.stdin.isatty() or not has_flags)
        interview = Interview(folder, Flags(**flags), _ask if asks else None, console.say)
        draft, warnings = interview.draft()
        for problem in warnings:
            console.say(f"warning: {problem}")
        written, lines = draft.write(folder), ["", draft.text(folder)]
        advice = [] if draft.cases else ["Put your own cases in cases.csv."]
        if draft.calls_a_vendor():
            check = _command(folder, "validate", "--live")
            advice.append(f"To try each key and model with one small call: {check}")
    wrote = f"Wrote {', '.join(map(str, written))}."
    _print([*lines, wrote, *advice, f"Next: {_command(folder, 'run')}"])


def _command(folder: Path, *words: str) -> str:
    place = [] if folder == Path() else [str(folder)]
    return command_line(["bakeoff", *words, *place])


def _ask(question: str, default: str) -> str:
    """Ask one question. `click.prompt` would not tell the end of input from Ctrl-C."""
    from bakeoff.support.errors import UsageError
    from bakeoff.support.wording import printable

    shown = printable(default).replace("\n", " ")
    click.echo(f"{question} [{shown}]: ", nl=False, err=True)
    line = sys.stdin.buffer.readline().decode(sys.stdin.encoding, "replace")
    if not (line and sys.stdin.isatty()):
        click.echo(err=True)
    if not line:
        raise UsageError(
            "the input ended, and nothing was written. To take the suggestions, add --yes."
        )
    return line.strip() or default


@click.command()
def schema() -> None:
    """Print the JSON Schema of a suite file, for editors."""
    from bakeoff.scaffolding.schema import schema_text

    click.echo(schema_text(), nl=False)


@click.command("import")
@click.argument("file", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="What to write: cases.jsonl for logs, and bakeoff.yaml for a suite.",
)
@console.json_option
def import_(file: tuple[Path, ...], output: Path | None, as_json: bool) -> None:
    """Write logs as cases, or a promptfoo config or an evalblink benchmark as a suite.

    It reads OpenTelemetry, Langfuse, LangSmith and OpenAI logs, and several files as one log. It
    lists what it left out, and overwrites nothing. `run` takes another tool's suite as it is.
    """
    from bakeoff.api.foreign import is_log

    names_cases = output is not None and output.suffix == ".jsonl"
    if len(file) > 1 or names_cases or is_log(file[0]):
        _import_logs(file, output or Path("cases.jsonl"), as_json)
    else:
        _import_suite(file[0], output or Path("bakeoff.yaml"), as_json)


def _import_logs(logs: tuple[Path, ...], output: Path, as_json: bool) -> None:
    from bakeoff.api.foreign import import_logs
    from bakeoff.support.wording import counted

    imported = import_logs(logs, output)
    if as_json:
        left_out = {reason.name.lower(): n for reason, n in imported.left_out.items() if n}
        console.print_json(
            {
                "file": str(output),
                "cases": imported.cases,
                "formats": imported.formats,
                "left_out": left_out,
            }
        )
    else:
        source = " and ".join(imported.formats)
        wrote = f"Wrote {counted(imported.cases, 'case')} to {output}, from {source} records."
        command = command_line(["bakeoff", "init", "--cases", str(output)])
        _print([wrote, *imported.notes(), f"Next: {command}"])


def _import_suite(file: Path, output: Path, as_json: bool) -> None:
    from bakeoff.api.foreign import import_suite

    with console.users_output_to_stderr():
        suite = import_suite(file, output)
    for problem in suite.warnings:
        console.say(f"warning: {problem}")
    if as_json:
        console.print_json(
            {"file": str(output), "left_out": suite.left_out, "differences": suite.differences}
        )
    else:
        _print([f"Wrote {output}.", *suite.notes()])


def _print(lines: list[str]) -> None:
    from bakeoff.support.wording import printable

    click.echo(printable("\n".join(lines)))


COMMANDS = (init, import_, schema)
