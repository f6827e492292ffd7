"""Speed, memory and simulation studies. Run one with `python -m benchmarks.NAME`."""
