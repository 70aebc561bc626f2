"""One file a server. Each is loaded as a pytest plugin, so its fixtures need no import."""
