# How many passages should the app retrieve? More may find the answer, and each one costs tokens.
name: handbook
cases: questions.csv

arms:
  rag:
    python: app.py:answer   # needs the openai package and OPENAI_API_KEY
    capture: true           # price, cache and trace the app's own model calls
    sweep: {k: [1, 3, 8]}

checks:
  - matches: '\b{{ expected }}\b'
