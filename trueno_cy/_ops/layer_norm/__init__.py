"""RMS and layer normalisation."""
