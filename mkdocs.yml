# The manual as a site: `uv run --group docs mkdocs serve`.
site_name: bakeoff
site_description: Which model, prompt or coding-agent setup is really better, on your own cases.
strict: true
exclude_docs: |
  *.py
  __pycache__/
extra_css: [site.css]
hooks: [docs/outside_pages.py]

theme:
  name: material
  font: false  # the reader's own fonts, and no request to a font host
  features: [navigation.sections, navigation.footer, content.code.copy, search.highlight]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start:
      - Overview: index.md
      - Tutorial: tutorial.md
      - starting.md
      - reading.md
      - examples/README.md
  - Bring what you have:
      - apps.md
      - logs.md
      - agents.md
      - promptfoo.md
      - evalblink.md
      - ragas.md
  - How to:
      - ci.md
      - comparing.md
      - improving.md
      - metrics.md
      - judging.md
      - conversations.md
      - report.md
      - racing.md
      - batches.md
      - ray.md
      - python.md
  - Reference:
      - glossary.md
      - suite.md
      - cases.md
      - models.md
      - checks.md
      - commands.md
      - api.md
      - results.md
      - statistics.md
      - windows.md
      - upgrading.md
      - figures.md
  - Working on bakeoff:
      - architecture.md
      - CONTRIBUTING.md
