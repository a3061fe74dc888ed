"""Starts the Python driver. Its folder is sys.path[0] until a request comes."""

from _sandpit import serve

serve.serve()
