"""`run --batch`: model calls through the vendors' batch APIs, at about half the price.

A batched run is an ordinary run made in rounds. In each round `Batcher` answers the calls that it
can and queues the rest, whose attempts are put off. `BatchClient` sends the queue and waits for the
replies, which the next round reads into the cache. `Journal` lets all this survive a kill.
"""

JOURNAL_FILE = "batches.db"
"""Named here so that a live run can look for it without importing the rest."""
