"""Sandpit's Python driver.

Every start compiles serve, channel, program, output and ending from source, so
they stay small and import only what the interpreter has already loaded.
"""
