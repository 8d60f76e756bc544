"""Real backports, replayed through the command line. docs/benchmarks.md explains the cases and the figures."""
