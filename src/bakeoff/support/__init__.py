"""General tools that know nothing of evaluations: errors, files, JSON, templates and wording."""
