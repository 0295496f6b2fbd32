# Sends hotel guests' messages to the right desk, with a small real model and no key.
# `bakeoff improve --examples 5 --max-calls 200` finds a better prompt. To do without the model,
# add `--replay calls.jsonl`.
name: hotel
cases: messages.csv

models:
  small: {model: local/smollm2-360m, max_tokens: 8, temperature: 0}  # a 724 MB download, once

prompts:
  route:
    system: {file: system.txt}
    template: "{{ message }}"

checks:
  - label: "{{ desk }}"
