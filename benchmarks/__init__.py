"""Measurements that need real clones or a quiet machine. docs/benchmarks.md has the figures."""
