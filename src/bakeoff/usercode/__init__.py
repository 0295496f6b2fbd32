"""Calls the user's own functions and programs, and turns their failures into call errors."""
