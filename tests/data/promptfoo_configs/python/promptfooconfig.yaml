prompts:
  - file://scripts.py:make_prompt
providers:
  - {id: file://scripts.py, config: {ending: "."}}
  - "exec: sh answer.sh"
tests:
  - vars: {text: hello}
    assert:
      - {type: python, value: "output.endswith('.')"}
  - vars: {text: file://scripts.py}
    assert:
      - {type: python, value: file://scripts.py}
  - vars: {text: several lines}
    assert:
      - type: python
        threshold: 0.6
        value: |
          words = output.split()
          return {"pass": True, "score": len(words) / 5, "reason": json.dumps(words)}
  - vars: {text: outage}
  - file://scripts.py:generate_tests
