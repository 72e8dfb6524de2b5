"""The typed replies, shared by every way in. Each field's description and example go into the OpenAPI file."""
