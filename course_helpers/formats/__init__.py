"""The formats of a model's API: messages and JSON Schema. The real client and the stub both use them."""
