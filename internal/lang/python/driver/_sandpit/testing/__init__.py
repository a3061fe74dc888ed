"""Runs test code. A module imports only those listed after it.

    run report with_pytest collect candidate rewrite source checks guard

The tests share the solution's globals, as if the two files were one. So that the solution
cannot change what they mean, they are rewritten to use hidden builtins, whose names start with "@".
"""
