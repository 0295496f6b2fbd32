"""Moved to `conversion`."""

from bakeoff.importers.conversion import NativeSuite

__all__ = ["NativeSuite"]
