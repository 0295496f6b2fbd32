# Asks for small Python functions, and runs each case's tests on the answer in a sandbox.
# With several trials, `bakeoff run -v` gives pass@k: the chance that one of k tries is right.
name: code
cases: tasks.yaml
trials: 5

models:
  luna: openai/gpt-6-luna

prompts:
  plain: "Write this Python function. Reply with one code block.\n\n{{ task }}"
  careful: >-
    Write this Python function, minding the edge cases. Reply with one code block.

    {{ task }}

checks:
  - name: tests
    command: [python3, test.py]
    answer_file: solution.py
    files: {test.py: "from solution import *\n{{ test }}"}
    timeout: 10
