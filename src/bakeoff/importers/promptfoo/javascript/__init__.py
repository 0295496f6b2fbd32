"""JavaScript's semantics: its values, patterns and templates in Python, and Node for the rest."""
