"""A round picture that turns any photo into the target (Brown et al. 2017, arXiv 1712.09665)."""
