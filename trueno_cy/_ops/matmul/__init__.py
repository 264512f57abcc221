"""Matrix products and covariances."""
