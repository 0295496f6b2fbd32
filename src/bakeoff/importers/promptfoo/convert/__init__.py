"""Converts a config to a native suite, for `import`."""
