"""Benchmarks: loading questions, running them in batches, and scoring the outcomes, each kept apart."""
