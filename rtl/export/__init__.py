"""The IP package: the Verilog of a core or a unit, and the files that go with it."""
