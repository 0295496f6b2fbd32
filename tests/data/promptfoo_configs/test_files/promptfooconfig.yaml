prompts: ["Say: {{ text }}"]
providers: [openai:chat:plain]
tests:
  - file://tests.csv
  - file://tests.jsonl
  - file://tests.yaml
