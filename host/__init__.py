"""The software side: files, trees, substitution models, the card driver and inference."""
