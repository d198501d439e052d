"""The HTTP API and the console. It holds no logic of its own: it checks who asks, and calls the layers below."""
