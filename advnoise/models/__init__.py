"""Loading classifiers, their labels and preprocessing, and their exact verdict."""
