# Written by docs/generate.py from the `@kind` declarations. Edit those instead.
# fmt: off
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypedDict, Unpack

RUBRICS: dict[str, str]

class _SharedOptions(TypedDict, total=False):
    name: str | None
    field: str | None
    extract: str | None
    file: str | None
    turn: int | None
    not_: bool
    threshold: float | None
    weight: float
    lenient: bool | None

def label(
    expected: str,
    /,
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer is that class, in any letter case. The report adds a confusion
    matrix and each class's F1.

    For example:

        checks.label("{{ queue }}", lenient=True)
    """

def labels(
    classes: str | Sequence[Any],
    /,
    *,
    separator: str | None = None,
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer is that set of classes, in any letter case or order. Each side is a
    list, or text split at `separator` (by default commas, semicolons and line ends). The score is
    F1.

    For example:

        checks.labels(["billing", "refund"])
        checks.labels("{{ topics }}", separator="|")
    """

def file(
    path: str,
    /,
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer left that file or folder in an agent's workspace. Beside another
    kind, `file` is the shared option instead.

    For example:

        checks.file("CHANGELOG.md")
    """

def command(
    arguments: Sequence[str],
    /,
    *,
    answer_file: str | None = None,
    files: str | Mapping[str, Any] | None = None,
    fixture: str | None = None,
    timeout: str | float | None = None,
    memory_mb: str | int | None = None,
    sandbox: str | bool | None = None,
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer makes that argument list exit with 0. It runs in the workspace that
    an agent left or, with `answer_file`, in a sandbox where that file holds any arm's answer.
    `files` and the folder `fixture` are laid there first, such as tests that may not be edited.

    For example:

        checks.command(["python", "t.py"], answer_file="answer.py", files={"t.py": "{{ test }}"})
    """

def python(
    function: str | Callable[..., Any],
    /,
    *,
    with_: Mapping[str, Any] | None = None,
    timeout: str | float = 600,
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer makes `file.py:function` return `True`, a number of 0.5 or more, or a
    passing `Score`. `with` gives it keyword arguments, which win over a case's values.

    For example:

        checks.python(lambda output, limit: len(output) < limit, with_={"limit": 50})
    """

def judge(
    rubric: str | Mapping[str, str],
    /,
    *,
    model: Any,
    scale: str | float | Sequence[float] = 5,
    reference: str | None = None,
    context: str | None = None,
    context_from: str | None = None,
    input: str | None = None,
    examples: str | Sequence[Mapping[str, Any]] | None = None,
    max_tokens: str | int | None = None,
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer meets that rubric in the view of `model`, or of a list of models. The
    rubric is a text, `{file: NAME}`, or the name of one in `RUBRICS`. It passes at 0.7.

    For example:

        checks.judge("The reply is polite.", model="openai/gpt-6-luna")
        checks.judge("correctness", reference="{{ answer }}", model="openai/gpt-6-luna")
    """

def similar(
    text: str,
    /,
    *,
    model: Any = 'local/all-MiniLM-L6-v2',
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer means nearly what that text does. The score is the cosine of their
    embeddings; it passes at 0.8. `model` is a local MiniLM (the `similar` extra), or any
    OpenAI-compatible one.

    For example:

        checks.similar("{{ answer }}", model="openai/text-embedding-3-small", threshold=0.7)
    """

def number(
    value: Any,
    /,
    *,
    tolerance: str | float = 0,
    decimal: str = '.',
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer is that number, give or take `tolerance`. `1,200`, `$1200.00` and
    `1200` are one number. With `decimal: ","`, so are `1 200`, `1.200` and `1200,00`.

    For example:

        checks.number("{{ total }}", tolerance=0.01)
        checks.number(3.7, decimal=",")
    """

def retrieval(
    relevant: Any,
    /,
    *,
    k: str | int | None = None,
    score: str = 'recall',
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer is a ranked list of ids whose first `k` hold those relevant ones: a
    list, or a mapping of ids to grades. `score` is `recall`, `precision`, `mrr`, `map` or `ndcg`,
    and passes at 1.

    For example:

        checks.retrieval("{{ relevant }}", field="ids", k=5, score="ndcg", threshold=0.6)
    """

def max_latency_ms(
    most: str | float,
    /,
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer came within that many milliseconds, not counting retries or waiting
    for a turn. An unknown latency is an error.

    For example:

        checks.max_latency_ms(2000)
    """

def max_cost_usd(
    most: str | float,
    /,
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer cost no more than that. An unknown cost is an error.

    For example:

        checks.max_cost_usd(0.002)
    """

def valid_json(
    wanted: str | bool = True,
    /,
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer is JSON. A code fence around it is fine, here and wherever JSON is
    read.

    For example:

        checks.valid_json()
    """

def json_equals(
    value: Any,
    /,
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer is JSON equal to that value, whatever the order of its keys.

    For example:

        checks.json_equals({"city": "{{ city }}", "open": True})
        checks.json_equals("{{ expected }}", field="items")
    """

def json_schema(
    schema: Any,
    /,
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer is JSON that fits that JSON Schema, or the one in that `.json` or
    `.yaml` file. The formats for dates, times, addresses and UUIDs are checked.

    For example:

        checks.json_schema({"type": "object", "required": ["city"]})
    """

def records(
    expected: Any,
    /,
    *,
    key: str,
    fields: str | Mapping[str, Any] | None = None,
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer is a list of objects that matches that list, paired by their `key`.
    The score is a weighted mean of F1 on the keys and, for each field, the share of expected
    objects that have it right.

    For example:

        checks.records("{{ items }}", key="sku", fields={"qty": {"tolerance": 1}})
    """

def equals(
    text: str,
    /,
    *,
    ignore_case: str | bool = False,
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer is that text, apart from surrounding space.

    For example:

        checks.equals("{{ expected }}", ignore_case=True)
        checks.equals("Oslo", field="address.city")
    """

def contains(
    text: str,
    /,
    *,
    ignore_case: str | bool = False,
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer holds that text.

    For example:

        checks.contains("{{ city }}", ignore_case=True)
    """

def not_contains(
    texts: str | Sequence[Any],
    /,
    *,
    ignore_case: str | bool = False,
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer does not hold that text, or any in that list.

    For example:

        checks.not_contains(["refund", "voucher"], ignore_case=True)
    """

def contains_all(
    texts: str | Sequence[Any],
    /,
    *,
    ignore_case: str | bool = False,
    separator: str | None = None,
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer holds every text in that list. The score is the share that it holds.
    With `separator`, one text is split into a list.

    For example:

        checks.contains_all("{{ facts }}", separator=";", threshold=0.8)
    """

def contains_any(
    texts: str | Sequence[Any],
    /,
    *,
    ignore_case: str | bool = False,
    separator: str | None = None,
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer holds at least one text in that list.

    For example:

        checks.contains_any(["sorry", "apologise"], ignore_case=True)
    """

def starts_with(
    text: str,
    /,
    *,
    ignore_case: str | bool = False,
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer begins with that text, apart from leading space.

    For example:

        checks.starts_with("Dear {{ name }}")
    """

def matches(
    pattern: str,
    /,
    *,
    ignore_case: str | bool = False,
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer matches that regular expression somewhere.

    For example:

        checks.matches("ORD-[0-9]{6}")
    """

def min_length(
    least: str | int,
    /,
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer has at least that many characters.

    For example:

        checks.min_length(20)
    """

def max_length(
    most: str | int,
    /,
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer has at most that many characters.

    For example:

        checks.max_length(280)
    """

def edit_distance(
    text: str,
    /,
    *,
    ignore_case: str | bool = False,
    max_distance: str | int | None = None,
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer is spelled nearly like that text. The score is 1 less the edits needed
    for each character of the longer text; it passes at 0.8, or within `max_distance` edits when
    that is given.

    For example:

        checks.edit_distance("{{ name }}", max_distance=2)
    """

def called_tool(
    tools: str | Sequence[Any],
    /,
    *,
    arguments: Any = None,
    matching: str | None = None,
    count: str | int | None = None,
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer came after a call of that tool or stub: with at least those
    `arguments`, with one `matching` that regular expression, and exactly `count` times, if those
    are given. A list of tools must be called in that order, with any others between.

    For example:

        checks.called_tool("cancel_order", arguments={"id": "{{ order }}"}, count=1)
        checks.called_tool("delete_account", not_=True)
    """

def used_skill(
    skill: str,
    /,
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer came after an agent loaded that skill. A plugin's prefix may be left
    out.

    For example:

        checks.used_skill("changelog")
    """

def used_subagent(
    subagent: Any = True,
    /,
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer came after an agent started a subagent of that type or, with `true`,
    of any.

    For example:

        checks.used_subagent("reviewer")
    """

def hook_fired(
    event: str,
    /,
    *,
    blocked: str | bool | None = None,
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer came after one of an agent's hooks ran for that event, such as `Stop`
    or `PreToolUse:Bash`. With `blocked`, the hook must have stopped the action, or must not have.

    For example:

        checks.hook_fired("PreToolUse:Bash", blocked=True)
    """

def max_turns(
    most: str | int,
    /,
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer took at most that many turns of the model, counting those that only
    call tools.

    For example:

        checks.max_turns(5)
    """

def overlap(
    reference: str,
    /,
    *,
    score: str = 'f1',
    **options: Unpack[_SharedOptions],
) -> Mapping[str, Any]:
    """Passes when the answer shares enough wording with that text. `score` is `f1` (words in any
    order), `rouge_l` (words in order) or `chrf` (runs of characters), and passes at 0.5.

    For example:

        checks.overlap("{{ summary }}", score="rouge_l", threshold=0.3)
    """
