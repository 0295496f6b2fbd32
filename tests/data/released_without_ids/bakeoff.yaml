# Release 0.1 made the files beside this suite, whose cases have no ids. None is ever made again.
name: without-ids
providers:
  lab: {base_url: "http://127.0.0.1:47219/v1"}
cases: cases.csv
models:
  small: lab/small
prompts:
  ask: "Capital of {{ country }}?"
arms:
  function: {python: "app.py:answer"}
  logged: {recorded: logged}
checks:
  - contains: "{{ capital }}"
  - {name: polite, judge: Is polite., model: lab/judge}
