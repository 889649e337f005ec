"""Loading classifiers, their preprocessing, and their exact verdict."""
