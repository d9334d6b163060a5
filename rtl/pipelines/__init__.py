"""The datapaths of the likelihood function, built from the arithmetic units."""
