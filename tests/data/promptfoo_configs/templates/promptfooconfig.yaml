prompts:
  - label: values
    raw: "{{ flag }}|{{ order.nothing }}|{{ sizes }}|{{ order }}|{{ missing.a.b }}|{{ 2.5 - 0.5 }}"
  - label: logic
    raw: "{% if sizes %}{{ sizes.length }}{% elseif flag === true %}on{% else %}off{% endif %}"
  - label: loops
    raw: "{% for key, value in order %}{{ key.toUpperCase() }}={{ value | dump }};{% endfor %}"
  - label: nested
    raw: "{{ sentence }}"
providers:
  - echo
  - {id: echo, label: only-logic, prompts: [logic]}
tests:
  - vars: {flag: true, sizes: [1, 2], order: {items: [a], n: 1.0, nothing: null}, sentence: "{{ flag }}!"}
    assert:
      - {type: contains-any, value: ["true||1,2|[object Object]||2", 'ITEMS=["a"];N=1;', "true!"]}
  - vars: {flag: false, sizes: [], sentence: "ends in a break\n"}
    assert:
      - {type: regex, value: '^(0|.*break)$'}
  - vars: {flag: true, sentence: "{{ name | title }}", name: ada lovelace}
    assert:
      - {type: contains-any, value: "on, Ada Lovelace"}
