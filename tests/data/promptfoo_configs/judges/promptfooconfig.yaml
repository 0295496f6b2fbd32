prompts: ["Say: {{ text }}"]
providers: [openai:chat:plain]
defaultTest:
  options:
    provider: openai:chat:judge
tests:
  - vars: {text: a SPLENDID answer}
    assert:
      - {type: llm-rubric, value: Is helpful.}
  - vars: {text: a DREADFUL answer}
    assert:
      - {type: llm-rubric, value: Is helpful.}
  - vars: {text: a MIDDLING answer}
    assert:
      - {type: llm-rubric, value: "Is as good as {{ text | length }} others.", threshold: 0.8}
  - vars: {text: a DREADFUL reply}
    assert:
      - {type: not-llm-rubric, value: Is helpful., provider: "openai:chat:other-judge"}
  - vars: {text: a SPLENDID reply}
    options:
      rubricPrompt: "Hold {{ output }} against {{ rubric }}"
    assert:
      - {type: llm-rubric, value: Is brief.}
  - vars: {text: [a SPLENDID fact, a DREADFUL fact]}
    assert:
      - {type: factuality, value: The earth is round.}
  - vars: {text: [aaab, bbba]}
    assert:
      - {type: similar, value: aaaa, threshold: 0.9, provider: "openai:embedding:letters"}
