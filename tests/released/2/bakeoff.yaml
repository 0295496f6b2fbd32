# The suite that made the files beside it. None of them is ever made again or edited.
name: sample
providers:
  lab: {base_url: "http://127.0.0.1:36583/v1"}
cases:
  - {id: oslo, q: Oslo, tags: [north]}
  - {id: zürich, q: Zürich, checks: [{max_length: 3}]}
defaults: {price: {input: 100, output: 2000}, max_tokens: 50, temperature: 0}
models:
  plain: lab/small
  tools: {model: lab/large, effort: low, tools: [{name: weather, result: rain}]}
prompts:
  chat: {system: Be brief., turns: [Hello., "{{ q }}"]}
arms:
  shell: {agent: "app.py:Shell", task: "echo {{ q }} | tee notes.txt", fixture: {old.txt: old}}
  function: {python: "app.py:answer"}
checks:
  - label: "{{ q }}"
  - {name: polite, judge: Is polite., model: lab/judge}
measures: {length: "app.py:length", shape: "app.py:shape"}
pairwise: {judge: Is shorter., model: lab/judge}
reference_arm: plain@chat
trials: 2
metric: score
margin: 0.05
gate: {limits: {length: {max: 50}}}
