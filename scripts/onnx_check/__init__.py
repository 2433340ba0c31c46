"""Checks the results of ONNX operators. Run it as scripts/onnx-check."""
