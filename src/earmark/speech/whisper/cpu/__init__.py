"""Whisper on a CPU: ONNX Runtime computes the layers, and this package does the beam search."""
