"""The one loop: the views to win, their verification, and the result."""
