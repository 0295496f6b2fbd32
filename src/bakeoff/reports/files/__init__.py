"""The formats of the files that bakeoff writes, apart from HTML and recordings."""
