"""Whisper on a CPU: ONNX Runtime computes the layers, and the search is ours."""
