"""Benchmarks of dslc and its peers. compare.py runs them."""
