prompts: ["{{ city }}"]
providers:
  - {id: "file://provider.ts", config: {ending: "!"}}
defaultTest:
  assert:
    - {type: javascript, value: "file://asserts.ts:isLoud"}
    - {type: javascript, value: "file://northern.mts"}
tests:
  - vars: {city: Oslo}
  - vars: {city: Lima}
