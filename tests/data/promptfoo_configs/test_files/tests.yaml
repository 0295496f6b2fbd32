- description: yes stays text
  vars: {text: yes}
  assert:
    - {type: equals, value: "yes"}
- description: a leading zero
  vars: {text: 010}
  assert:
    - {type: equals, value: "10"}
- description: nothing to assert
  vars: {text: anything}
