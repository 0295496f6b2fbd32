prompts:
  - file://prompt.mjs
providers:
  - id: openai:chat:plain
    transform: output.trim()
  - {id: file://provider.cjs, config: {wrap: "*"}}
defaultTest:
  options: {transform: output.toLowerCase()}
tests:
  - vars: {text: Hello}
    assert:
      - {type: javascript, value: "output === context.vars.text.toLowerCase()"}
  - vars: {text: Two words}
    assert:
      - {type: javascript, value: "const n = output.split(' ').length; n / 4", threshold: 0.5}
      - type: javascript
        value: |
          const pass = !output.includes('*');
          return {pass, score: pass ? 1 : 0.25, reason: 'stars'};
  - vars: {text: '{"city": "Oslo"}'}
    options: {transform: "JSON.parse(output.replaceAll('*', ''))"}
    assert:
      - {type: javascript, value: "output.city === 'Oslo'"}
      - {type: equals, value: OSLO, transform: output.city.toUpperCase()}
  - vars: {text: short}
    assert:
      - {type: javascript, value: "file://checks.cjs:isWithin", config: {most: 5}}
  - vars: {text: throws}
    assert:
      - {type: not-javascript, value: output.no.such}
  - vars: {text: not JSON}
    options: {transform: JSON.parse(output)}
