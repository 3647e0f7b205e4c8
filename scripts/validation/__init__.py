"""The validation cases, one module per family of solvers. The tests run small versions of them."""
