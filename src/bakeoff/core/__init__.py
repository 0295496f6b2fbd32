"""The domain as plain values: cases, models, outcomes, scores, attempts and runs."""
