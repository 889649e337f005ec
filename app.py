"""The entry point on Hugging Face Spaces. `advnoise app` does the same."""

import advnoise

if __name__ == "__main__":
    advnoise.launch()
