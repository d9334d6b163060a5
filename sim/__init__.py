"""Ways to run the hardware: golden models, simulators and the fast model."""
