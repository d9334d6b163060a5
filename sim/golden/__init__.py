"""NumPy models of each stage, bit for bit. They take settings from `rtl`, and none of its arithmetic."""
