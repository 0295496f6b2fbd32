prompts: ["Say: {{ reply }}"]
providers:
  - id: openai:chat:plain
    config:
      apiBaseUrl: "{{ env.MOCK_ORIGIN }}/v1"
      apiKeyEnvar: MOCK_KEY
      response_format: {type: json_object}
      passthrough: {logit_bias: {"50256": -100}}
      inputCost: 0.001
      outputCost: 0.002
  - anthropic:messages:plain
tests:
  - vars: {reply: ['{"name": "Ada", "age": 36}', '{"name": "Ada"}', "no JSON"]}
    assert:
      - {type: is-json, value: file://person.json}
  - vars: {reply: '{"age": 36.0, "name": "Ada"}'}
    assert:
      - {type: equals, value: {name: Ada, age: 36}}
      - {type: latency, threshold: 60000}
  - vars: {reply: 'Here it is: {"name": "Ada", "age": 36}.'}
    assert:
      - {type: contains-json, value: {required: [age]}}
  - vars: {reply: ["<a><b>1</b></a>", "<a><b></a>"]}
    assert:
      - {type: is-xml}
  - vars: {reply: ["I cannot help with that.", Gladly.]}
    assert:
      - {type: is-refusal}
  - vars: {reply: the cat sat on the mat}
    providers: [openai:chat:plain]
    assert:
      - {type: rouge-n, value: the cat sat on a mat}
      - {type: cost, threshold: 0.019}
