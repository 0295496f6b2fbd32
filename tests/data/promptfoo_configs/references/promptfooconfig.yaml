prompts: [file://prompts.csv]
providers:
  - openai:chat:small:
      id: priced
      config: {inputCost: 0.001, outputCost: 0.002}
tests:
  - file://columns.csv
  - description: a set from another file
    vars: {word: apple}
    assert:
      - $ref: shared.yaml#/short
      - $ref: shared.yaml#/fruit
  - description: variables from a file
    vars: word.yaml
    assert: [{type: contains, value: "{{ word }}"}]
  - description: a value from a script
    vars: {word: pear}
    assert: [{type: equals, value: "file://values.py:shouted"}]
  - description: a value from a variable from a script
    vars: {word: plum, twice: "file://values.py"}
    assert: [{type: contains, value: "{{ twice }}"}]
  - description: cheap enough
    vars: {word: fig}
    assert: [{type: cost, threshold: 1}, {type: finish-reason, value: stop}]
  - description: too dear
    vars: {word: date}
    assert: [{type: cost, threshold: 0.0001}]
