"""The hardware, in convertible MyHDL."""
