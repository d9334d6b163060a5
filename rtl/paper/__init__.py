"""The node engine of Zierke and Bakos (2010)."""
