"""Stacks of small linear systems, determinants and Cholesky factors."""
