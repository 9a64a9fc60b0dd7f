"""Converting a published Whisper model for ONNX Runtime and CTranslate2."""
