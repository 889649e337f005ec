"""The entry point on Hugging Face Spaces. `advnoise app` does the same."""

import gradio  # noqa: F401 - it imports `spaces`, which ZeroGPU needs before anything uses torch

import advnoise

if __name__ == "__main__":
    advnoise.launch()
