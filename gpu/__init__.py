"""GPU targets, apart from the FPGA design. Each has a CPU path with identical results."""
