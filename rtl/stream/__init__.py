"""The stream engine: whole traversals, a tile of patterns at a time."""
