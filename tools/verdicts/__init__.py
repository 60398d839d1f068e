"""Pairs of a model and an incorrect or correct rewrite of it, which measure the reference check."""
