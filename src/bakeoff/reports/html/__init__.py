"""The HTML report: one file that needs no server and makes no request.

Python computes every figure and sentence. `templates/` draws those that every reader sees, and
`script/` draws the cases on demand, from the records that `explorer.py` packs into the page.
`pages.py` is where each kind of page is put together, and `script/page.js` is where it starts.
"""
