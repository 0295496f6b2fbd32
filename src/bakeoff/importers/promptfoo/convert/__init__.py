"""A config as the native suite that `import` writes."""
