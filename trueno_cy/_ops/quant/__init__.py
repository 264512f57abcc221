"""Quantized weights, and linear layers."""
