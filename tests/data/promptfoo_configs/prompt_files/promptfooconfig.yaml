prompts:
  - file://prompts/two.txt
  - prompts/whole.md
  - file://prompts/chat.*
providers: [openai:chat:plain]
tests:
  - vars: {text: 'a "quoted" word', role: editor}
    assert:
      - {type: contains, value: '"quoted"'}
  - vars: {text: file://texts/*.txt, role: reader}
    assert:
      - {type: regex, value: 'line\.$'}
