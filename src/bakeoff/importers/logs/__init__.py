"""Turns production logs into cases, one for each conversation.

`records` streams a file. A module for each format turns a record into `LogStep`s, whose requests
and replies `messages` brings into one form. `conversations` joins the steps up, on disk, and
`importer` drives them all.
"""
