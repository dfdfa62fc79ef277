"""Runs local models: pinned weights, converted once, in ONNX Runtime or on a GPU."""
