"""The SPH examples against theory and experiment."""

from validation.framework import Case

CASES: dict[str, Case] = {}
