description: Two models on two inline prompts
prompts:
  - "Say: {{ word }}"
  - {label: loud, raw: "Say: {{ word | upper }}!"}
providers:
  - openai:chat:plain
  - id: openai:chat:reversing
    label: backwards
    config: {temperature: 0.7, max_tokens: 50, seed: 7, stop: [END]}
defaultTest:
  assert:
    - {type: not-contains, value: sorry}
tests:
  - description: a palindrome
    vars: {word: level}
    assert:
      - {type: icontains, value: "{{ word }}"}
  - vars: {word: [stone, noon]}
    assert:
      - {type: equals, value: "{{ word }}"}
  - description: an apology
    vars: {word: sorry}
  - description: any of several
    vars: {word: red and blue}
    assert:
      - {type: contains-any, value: [red, der]}
      - {type: icontains-all, value: "RED, Blue"}
      - {type: not-starts-with, value: blue}
      - {type: regex, value: '^\w+ \w+ \w+$'}
  - description: nearly
    vars: {word: colour}
    assert:
      - {type: levenshtein, value: color, threshold: 1}
