"""Code that measures and draws."""
