"""The few helpers that every module is built with: circuits, pipelines, wiring, memories, conversion."""
