"""Converting a Sentence Transformers model for ONNX Runtime."""
