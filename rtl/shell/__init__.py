"""What surrounds either engine: registers, DMA, bank ports and counters."""
