"""The grid that noise lives on, its resize, and the real picture that it makes."""
