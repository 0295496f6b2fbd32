"""Recordings: files of calls and their answers, to commit, and to replay with no key."""
