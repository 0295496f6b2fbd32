prompts: ["Say: {{ greeting }}, {{ name }}"]
providers: [openai:chat:plain]
assertionTemplates:
  polite: {type: not-icontains, value: oi, metric: tone}
defaultTest:
  vars: {greeting: Hello, name: you}
  assert:
    - $ref: "#/assertionTemplates/polite"
scenarios:
  - config:
      - vars: {greeting: Hei}
      - vars: {greeting: Oi}
    tests:
      - vars: {name: Ada}
        assert:
          - {type: contains, value: "{{ greeting }}, Ada"}
tests:
  - description: weights reach the threshold
    threshold: 0.75
    assert:
      - {type: contains, value: Hello, weight: 2, metric: content}
      - {type: contains, value: Goodbye, metric: content}
  - description: weights miss the threshold
    threshold: 0.75
    assert:
      - {type: contains, value: Hello}
      - {type: contains, value: Goodbye, weight: 2}
  - description: a weight of nothing
    assert:
      - {type: contains, value: Goodbye, weight: 0}
  - description: without the defaults
    vars: {greeting: Oi}
    options: {disableDefaultAsserts: true, suffix: "!"}
    assert:
      - {type: equals, value: "Oi, you!"}
  - description: one of a set
    assert:
      - type: assert-set
        threshold: 0.5
        assert:
          - {type: starts-with, value: Hello}
          - {type: word-count, value: 9}
