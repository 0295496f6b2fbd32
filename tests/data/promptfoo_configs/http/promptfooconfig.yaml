prompts: ["Say: {{ text }}"]
providers:
  - id: http
    label: by-path
    config:
      url: "{{ env.MOCK_ORIGIN }}/ask"
      method: POST
      headers: {Content-Type: application/json, X-User: "{{ user }}"}
      body: {question: "{{ prompt }}", user: "{{ user }}", top: 3}
      transformResponse: json.answer.text
  - id: http
    label: by-script
    config:
      url: "{{ env.MOCK_ORIGIN }}/ask"
      method: POST
      headers: {Content-Type: application/json}
      body: '{"question": {{ prompt | dump }}}'
      transformResponse: "`${json.answer.text} (${json.answer.sources.length})`"
  - id: http
    label: whole
    config:
      url: "{{ env.MOCK_ORIGIN }}/ask"
      method: POST
      body: {question: "{{ prompt }}"}
defaultTest:
  vars: {user: ada}
tests:
  - vars: {text: 'a "quoted" word'}
    assert:
      - {type: contains, value: '"quoted"'}
  - vars: {text: "two\nlines"}
    assert:
      - {type: not-is-json}
      - {type: not-contains, value: (2)}
