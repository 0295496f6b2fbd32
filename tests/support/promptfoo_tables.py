"""What promptfoo 0.126 does. `test_promptfoo_peer.py` holds each row against the real one."""

MARKS = {
    "basics": "111011100100101100100100",
    "http": "111000",
    "javascript": "11110E00100E",
    "judges": "100111010",
    "prompt_files": "110110100110100",
    "python": "111E101010",
    "references": "10111100100010011110",
    "scoring": "1011110",
    "structured": "1001110100100111010",
    "templates": "100011100111011",
    "test_files": "11011101110111",
}
"""For each folder of `promptfoo_configs`, by arm and test: 1 passes, 0 fails, E is an error."""


def _text_of(form):
    return {"type": "string", "format": form}


# A type, its value, outputs that pass and outputs that fail.
_ASSERTIONS = [
    ("equals", "a", ["a"], ["a ", "A"]),
    ("equals", 1.0, ["1"], ["1.0"]),
    ("equals", {"a": 1}, ['{"a": 1.0}'], ['{"a": true}', "a"]),
    ("icontains", "ß", ["STRAßE"], ["STRASSE"]),
    ("contains", "é", ["é"], ["e\u0301"]),
    ("contains-all", '"a,b", c', ["c a,b"], ["a b c"]),
    ("not-contains-any", [], ["a"], []),
    ("starts-with", "a", ["ab"], [" ab"]),
    ("regex", r"^\d$", ["3"], ["3\n", "٣"]),
    ("regex", r"(?<n>a)\k<n>(?<=a+)b", ["aab"], ["ab"]),
    ("regex", r"^.$|\p{L}", ["é", "p{L}"], ["😀", "ab"]),
    ("not-regex", "(?i)a", [], ["a", "b"]),
    ("is-json", None, ["1", " null "], ["NaN", "{'a': 1}", "```json\n1\n```", ""]),
    ("is-json", _text_of("date-time"), ['"2024-02-29T10:00:00Z"'], ['"2023-02-29T10:00:00Z"']),
    ("is-json", _text_of("email"), ['"a@b.co"'], ['"a@b"', '"a b@c.de"']),
    ("is-json", _text_of("uri"), ['"urn:a:b"'], ['"abc"']),
    ("is-json", {"type": "number", "format": "int32"}, ["7"], ["1.5", "2147483648"]),
    ("is-json", "{type: string, nullable: true}", ["null"], ["1"]),
    ("is-json", {"items": [{"type": "string"}]}, ['["a", 1]'], ["[1]"]),
    ("contains-json", None, ["Hi {name}", '{"a": 1', "{'a': 1}"], ["[1]", "}{"]),
    ("contains-json", {"required": ["b"]}, ['{"a": 1} {"b": 2}'], ['{"a": {"b": 2}}']),
    ("is-xml", None, ["<a/>"], ["<a/><b/>", "x<a/>", "<a>&</a>"]),
    ("contains-xml", {"requiredElements": ["a.b"]}, ["see <a><b/></a>"], ["<a/>", "<a><b></a>"]),
    ("levenshtein", "😀😀😀", ["😀"], [""]),
    ("word-count", {"min": 2, "max": 2}, ["a\xa0b"], ["a\u200bb", "a - b"]),
    ("rouge-n", "Don't do it.", ["do n't DO it"], ["do", ""]),
    ("is-refusal", None, ["I\u2019m sorry, but", " "], ["No.", "I can not help"]),
    ("javascript", "output.length - 1", ["abc"], ["a", ""]),
    ("javascript", "let a = ';'; output === a;", [";"], ["a"]),
    ("javascript", "Promise.resolve(JSON.parse(output))", ["true"], ['"true"', '{"pass":true}']),
    ("not-javascript", "JSON.parse(output)", ["false"], ["not JSON", "null"]),
    ("python", "output", ["True", "0.5"], ["false", "yes"]),
    ("not-python", "math.pi < 0", [], ["a"]),
]
PAIRS = [
    {"assert": {"type": kind} | ({} if value is None else {"value": value})}
    | {"output": output, "pass": passes}
    for kind, value, good, bad in _ASSERTIONS
    for passes, outputs in ((True, good), (False, bad))
    for output in outputs
]

TEMPLATES = {
    "{{ yes }} {{ order.nil }} {{ 4 / 2 }} {{ list }} {{ order }}": "true  2 3,1 [object Object]",
    "{{ missing.a.b }}{{ missing | default('x') }}{{ empty | default('y', true) }}": "x",
    "{% if empty %}a{% endif %}{{ empty or 'b' }}{% if 0 %}c{% elseif yes %}d{% endif %}": "ad",
    "{% for key, value in order %}{{ key }}={{ value }};{% endfor %}": "items=a;nil=;",
    "{{ list.length }} {{ order.items }} {{ text.length }}": "2 a 9",
    "{{ order | dump }} {{ '[1]' | load | first }}": '{"items":["a"],"nil":null} 1',
    "{{ text.toUpperCase() }} {{ text.split(' ')[1] }} {{ list.join('-') }}": "TWO WORDS words 3-1",
    "{{ digit + 1 }} {{ digit * 2 }} {{ digit == 7 }} {{ digit === 7 }}": "71 14 true false",
    "{{ text | title }} {{ text | truncate(5) }} {{ 2.5 | round }}": "Two Words two... 3",
    "{% for k, rows in [order] | groupby('items') %}{{ k }}{{ rows.length }}{% endfor %}": "a1",
    "{{ nested }} {{ unknown }} {{ '<&>' }}\n": "TWO WORDS {{ other }} <&>\n",
}
TEMPLATES_CONFIG = {
    "providers": ["echo"],
    "prompts": [{"label": str(n), "raw": f"\n{text}"} for n, text in enumerate(TEMPLATES)],
    "tests": [
        {
            "vars": {
                "yes": True,
                "text": "two words",
                "digit": "7",
                "list": [3, 1],
                "empty": [],
                "order": {"items": ["a"], "nil": None},
                "nested": "{{ text | upper }}",
                "unknown": "{{ other }}",
            }
        }
    ],
}
